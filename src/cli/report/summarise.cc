#include "cli/report/summarise.h"

#include <sys/stat.h>

#include "base/demangle.h"
#include "base/text.h"
#include "cli/report/findings.h"
#include "cli/report/survey.h"
#include "cli/sites.h"
#include "trace/describe.h"
#include "trace/kernel_name.h"

namespace mycudart::cli {
namespace {

using TimeRows = std::map<std::string, TimeRow>;

TimeRow& AddTo(TimeRows& rows, const std::string& name, const Durations& durations) {
  TimeRow& row = rows.try_emplace(name, TimeRow{name, name}).first->second;
  row.durations.Add(durations);
  return row;
}

std::vector<TimeRow> LargestFirst(const TimeRows& by_name) {
  std::vector<TimeRow> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, row] : by_name) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), [](const TimeRow& row) {
    return std::pair(row.on_gpu, row.durations.total());
  });
  return rows;
}

// The rows come with mangled names.
std::vector<TimeRow> NameKernels(std::vector<TimeRow> rows, bool in_full) {
  std::vector<std::string> mangled(rows.size());
  std::ranges::transform(rows, mangled.begin(), &TimeRow::name);
  const trace::NamesByMangled names = trace::DistinctNames(mangled);
  for (TimeRow& row : rows) {
    row.full_name = Demangle(row.name);
    row.name = in_full ? row.full_name : names.at(row.name);
  }
  return rows;
}

// Names that come once and differ only in their numbers, such as "step 12", share a row.
TimeRows JoinNumbered(const TimeRows& ranges) {
  std::map<std::string, int> alike;
  for (const auto& [name, row] : ranges)
    alike[WithoutNumbers(name)] += row.durations.count() == 1 ? 1 : 0;
  TimeRows joined;
  for (const auto& [name, row] : ranges) {
    const std::string pattern = WithoutNumbers(name);
    const bool joins =
        row.durations.count() == 1 && (alike[pattern] > 1 || ranges.contains(pattern));
    AddTo(joined, joins ? pattern : name, row.durations).on_gpu += row.on_gpu;
  }
  return joined;
}

class MemoryRows {
 public:
  void Add(const MemoryRow& some) {
    MemoryRow& row =
        rows_.try_emplace({some.line, some.is_on_host}, MemoryRow{some.line, some.is_on_host})
            .first->second;
    row.bytes += some.bytes;
    row.count += some.count;
    if (row.first_number == 0 || some.first_number < row.first_number)
      row.first_number = some.first_number;
  }

  std::vector<MemoryRow> LargestFirst() const {
    std::vector<MemoryRow> rows;
    rows.reserve(rows_.size());
    for (const auto& [key, row] : rows_) rows.push_back(row);
    std::ranges::stable_sort(rows, std::greater(), &MemoryRow::bytes);
    return rows;
  }

 private:
  std::map<std::pair<std::string, bool>, MemoryRow> rows_;
};

void AddPhase(Phase& sum, const Phase& some) {
  sum = {sum.kernels + some.kernels, sum.copies + some.copies, sum.idle + some.idle};
}

class Summariser {
 public:
  explicit Summariser(Playback& playback) : playback_(playback), view_(playback.view()) {}

  Summary Run() {
    Read();
    for (Survey& survey : surveys_) {
      AddTables(survey);
      AddMemory(survey);
    }
    for (auto& [process, account] : accounts_) AddAccount(surveys_[process], account);
    summary_.kernels = NameKernels(LargestFirst(kernels_), view_.full);
    summary_.launches = NameKernels(LargestFirst(launches_), view_.full);
    summary_.copies = LargestFirst(copies_);
    summary_.calls = LargestFirst(calls_);
    summary_.ranges = LargestFirst(JoinNumbered(ranges_));
    summary_.live_at_exit = live_at_exit_.LargestFirst();
    summary_.findings = findings_.Rank(summary_);
    summary_.is_cut_off = playback_.result().IsCutOff();
    if (!summary_.is_cut_off) {
      summary_.dropped = playback_.ending().CountDropped();
      summary_.unfinished = playback_.ending().Describe();
    }
    summary_.notes.assign(notes_.begin(), notes_.end());
    return std::move(summary_);
  }

 private:
  void Read() {
    playback_.Replay([&](const trace::Event& event, size_t process) {
      if (process >= surveys_.size()) surveys_.resize(process + 1);
      surveys_[process].Add(event, view_);
    });
    summary_.is_window = std::ranges::any_of(surveys_, &Survey::is_window);
    // A blocking copy's call is recorded after its work has begun.
    constexpr uint64_t kMargin = 100'000'000;
    for (size_t i = 0; i < surveys_.size(); ++i) {
      const Survey& survey = surveys_[i];
      if (survey.has_gpu_work || survey.has_ranges)
        accounts_.try_emplace(i, summary_.is_window ? 0 : survey.warm_up.End(),
                              survey.lateness + kMargin);
    }
    if (accounts_.empty()) return;
    playback_.Replay([&](const trace::Event& event, size_t process) {
      // A program that still records has gone on meanwhile.
      const auto account = accounts_.find(process);
      if (account != accounts_.end() && event.time <= surveys_[process].end)
        account->second.Add(event);
    });
  }

  void AddTables(Survey& survey) {
    if (survey.launches.empty() && survey.calls.empty() && !survey.has_gpu_work) return;
    summary_.programs.push_back(survey.model.name());
    const auto add_kernels = [&](TimeRows& rows, const auto& by_id) {
      for (const auto& [id, durations] : by_id) {
        if (const auto& kernel = survey.model.kernel(id); kernel.shown)
          AddTo(rows, kernel.mangled, durations);
      }
    };
    add_kernels(kernels_, survey.kernels);
    add_kernels(launches_, survey.launches);
    for (const auto& [name, durations] : survey.calls) AddTo(calls_, name, durations);
    if (view_.ShowsOnlyKernels()) return;
    for (const auto& [handle, durations] : survey.graph_launches)
      AddTo(launches_, survey.model.Graph(handle), durations);
    for (const auto& [places, copies] : survey.copies) {
      const std::string name = trace::DescribeTransfer({0, places.first, places.second});
      AddTo(copies_, name, copies.durations).bytes += copies.bytes;
    }
  }

  void AddMemory(const Survey& survey) {
    const Ledger& ledger = survey.ledger;
    for (const Ledger::Block& block : ledger.Unfreed())
      live_at_exit_.Add(
          {LineOf(survey, block.site), block.is_on_host, block.size, 1, block.number});
    summary_.pinned_peak = std::max(summary_.pinned_peak, ledger.pinned_peak());
    if (ledger.peak() <= summary_.peak) return;
    summary_.peak = ledger.peak();
    summary_.peak_time = ledger.peak_time();
    MemoryRows rows;
    for (const auto& [site, amount] : ledger.AtPeak())
      rows.Add({LineOf(survey, site), false, amount.bytes, amount.count});
    summary_.at_peak = rows.LargestFirst();
  }

  void AddAccount(const Survey& survey, GpuAccount& account) {
    account.Finish();
    for (const Ranges::Row& row : account.ranges().Finish(survey.end))
      AddTo(ranges_, row.name, row.on_host).on_gpu += row.on_gpu;
    if (survey.calls_profiler && !summary_.is_window)
      notes_.insert(
          "The program calls cudaProfilerStart or cudaProfilerStop, which --start-stop obeys.");
    const std::optional<uint64_t> first_start = account.first_start();
    if (!first_start) return;
    if (survey.model.lacks_kernels()) {
      notes_.insert(
          "Some kernels were left out of the recording, so it cannot tell when the GPU was idle.");
      return;
    }
    if (!survey.launches.empty() && survey.kernel_at_site.empty())
      notes_.insert(
          "There are no source lines: those of Python need version 3.11 to 3.13, with the GIL.");
    summary_.has_phases = true;
    summary_.gpus += account.devices();
    if (!summary_.is_window)
      summary_.start_up += *first_start - std::min(*first_start, survey.start);
    AddPhase(summary_.warm_up, account.warm_up());
    AddPhase(summary_.steady, account.steady());
    findings_.Add(account, [&](uint64_t site) { return LineOf(survey, site); });
  }

  // The file that holds a frame, if it is newer than the site.
  static std::string FindRebuiltFile(const trace::ProcessModel::SiteText& site) {
    for (const trace::Frame& frame : trace::FramesOf(site.text)) {
      struct stat status{};
      if (stat(frame.file.c_str(), &status) != 0 || IsCudaLibrary(frame.file)) continue;
      if (status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec > site.unix_time)
        return frame.file;
    }
    return {};
  }

  std::string LineOf(const Survey& survey, uint64_t id) {
    const auto [known, is_new] = lines_.try_emplace({&survey, id});
    if (!is_new) return known->second;
    const trace::ProcessModel::SiteText& site = survey.model.site(id);
    if (const std::string file = FindRebuiltFile(site); !file.empty()) {
      notes_.insert(Concat(ShortenPath(file),
                           " has changed since the recording, so its lines are left out."));
      return {};
    }
    const auto kernel = survey.kernel_at_site.find(id);
    const std::string& line = known->second = sites_(
        site.text,
        kernel != survey.kernel_at_site.end() ? survey.model.kernel(kernel->second).mangled : "");
    if (trace::IsNative(site.text) && line.find(" at ") == std::string::npos)
      notes_.insert(
          "C++ code has source lines if it is compiled with -g, and is still where it ran.");
    return line;
  }

  Playback& playback_;
  const trace::View& view_;
  std::deque<Survey> surveys_;
  std::map<size_t, GpuAccount> accounts_;  // By process.
  Sites sites_;
  std::map<std::pair<const Survey*, uint64_t>, std::string> lines_;
  TimeRows kernels_;
  TimeRows launches_;
  TimeRows copies_;
  TimeRows calls_;
  TimeRows ranges_;
  MemoryRows live_at_exit_;
  Findings findings_;
  std::set<std::string> notes_;
  Summary summary_;
};

}  // namespace

Summary Summarise(Playback& playback) { return Summariser(playback).Run(); }

}  // namespace mycudart::cli
