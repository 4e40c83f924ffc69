#include "cli/report/summarise.h"

#include <sys/stat.h>

#include "base/text.h"
#include "cli/report/findings.h"
#include "cli/report/first_pass.h"
#include "symbols/demangle.h"
#include "symbols/kernel_name.h"
#include "symbols/libraries.h"
#include "trace/describe.h"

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
  const symbols::NamesByMangled names = symbols::DistinctNames(mangled);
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

void AddPhase(Phase& sum, const Phase& some) {
  sum = {sum.kernels + some.kernels, sum.copies + some.copies, sum.idle + some.idle};
}

class Summariser {
 public:
  explicit Summariser(Playback& playback) : playback_(playback), view_(playback.view()) {}

  Summary Run() {
    Read();
    for (FirstPass& pass : first_passes_) {
      AddTables(pass);
      AddMemory(pass);
    }
    for (auto& [process, analysis] : analyses_) AddAnalysis(first_passes_[process], analysis);
    summary_.kernels = NameKernels(LargestFirst(kernels_), view_.full);
    summary_.launches = NameKernels(LargestFirst(launches_), view_.full);
    summary_.copies = LargestFirst(copies_);
    summary_.calls = LargestFirst(calls_);
    summary_.ranges = LargestFirst(JoinNumbered(ranges_));
    summary_.live_at_exit = live_at_exit_.LargestFirst();
    summary_.findings = findings_.Rank(summary_);
    summary_.is_cut_off =
        playback_.result().IsCutOff() || playback_.result().header.stop_error != 0;
    if (!summary_.is_cut_off) {
      summary_.dropped = playback_.unfinished().CountDropped();
      summary_.unfinished = playback_.unfinished().Describe();
    }
    summary_.notes.assign(notes_.begin(), notes_.end());
    return std::move(summary_);
  }

 private:
  void Read() {
    playback_.Replay([&](const trace::Event& event, size_t process) {
      if (process >= first_passes_.size()) first_passes_.resize(process + 1);
      first_passes_[process].Add(event, view_);
    });
    summary_.is_window = std::ranges::any_of(first_passes_, &FirstPass::is_window);
    // A blocking copy's call is recorded after its work has begun.
    constexpr uint64_t kMargin = 100'000'000;
    for (size_t i = 0; i < first_passes_.size(); ++i) {
      const FirstPass& pass = first_passes_[i];
      if (pass.has_gpu_work || pass.has_ranges)
        analyses_.try_emplace(i, summary_.is_window ? 0 : pass.warm_up.End(),
                              pass.lateness + kMargin);
    }
    if (analyses_.empty()) return;
    playback_.Replay([&](const trace::Event& event, size_t process) {
      // A program that still records has gone on meanwhile.
      const auto analysis = analyses_.find(process);
      if (analysis != analyses_.end() && event.time <= first_passes_[process].end)
        analysis->second.Add(event);
    });
  }

  void AddTables(FirstPass& pass) {
    if (pass.launches.empty() && pass.calls.empty() && !pass.has_gpu_work) return;
    summary_.programs.push_back(pass.model.name());
    const auto add_kernels = [&](TimeRows& rows, const auto& by_id) {
      for (const auto& [id, durations] : by_id) {
        if (const auto& kernel = pass.model.kernel(id); kernel.shown)
          AddTo(rows, kernel.mangled, durations);
      }
    };
    add_kernels(kernels_, pass.kernels);
    add_kernels(launches_, pass.launches);
    for (const auto& [name, durations] : pass.calls) AddTo(calls_, name, durations);
    if (view_.ShowsOnlyKernels()) return;
    for (const auto& [handle, durations] : pass.graph_launches)
      AddTo(launches_, pass.model.Graph(handle), durations);
    for (const auto& [places, copies] : pass.copies) {
      const std::string name = trace::DescribeTransfer({0, places.first, places.second});
      AddTo(copies_, name, copies.durations).bytes += copies.bytes;
    }
  }

  void AddMemory(const FirstPass& pass) {
    const MemoryUsage& memory = pass.memory;
    for (const MemoryUsage::Block& block : memory.Unfreed())
      live_at_exit_.Add(
          {block.kind, SiteOf(pass, block.site), block.is_on_host, block.size, 1, block.number});
    summary_.pinned_peak = std::max(summary_.pinned_peak, memory.pinned_peak());
    if (memory.peak() <= summary_.peak) return;
    summary_.peak = memory.peak();
    summary_.peak_time = memory.peak_time();
    MemoryRows rows;
    for (const auto& [holder, amount] : memory.AtPeak())
      rows.Add({holder.second, SiteOf(pass, holder.first), false, amount.bytes, amount.count});
    summary_.at_peak = rows.LargestFirst();
  }

  void AddAnalysis(const FirstPass& pass, IdleAnalysis& analysis) {
    analysis.Finish();
    for (const Ranges::Row& row : analysis.ranges().Finish(pass.end))
      AddTo(ranges_, row.name, row.on_host).on_gpu += row.on_gpu;
    if (pass.calls_profiler && !summary_.is_window)
      notes_.insert(
          "The program calls cudaProfilerStart or cudaProfilerStop, which --start-stop obeys.");
    const std::optional<uint64_t> first_start = analysis.first_start();
    if (!first_start) return;
    if (pass.model.lacks_kernels()) {
      notes_.insert(
          "Some kernels were left out of the recording, so it cannot tell when the GPU was idle.");
      return;
    }
    if (!pass.launches.empty() && pass.kernel_at_site.empty())
      notes_.insert("The recording has no source lines.");
    summary_.has_phases = true;
    summary_.gpus += analysis.devices();
    if (!summary_.is_window) summary_.start_up += *first_start - std::min(*first_start, pass.start);
    AddPhase(summary_.warm_up, analysis.warm_up());
    AddPhase(summary_.steady, analysis.steady());
    findings_.Add(analysis, [&](uint64_t id) -> const Site& { return SiteOf(pass, id); });
    AddSiteTimes(pass, analysis);
  }

  void AddSiteTimes(const FirstPass& pass, const IdleAnalysis& analysis) {
    for (const auto& [work, time] : analysis.steady_work()) {
      const auto& [site, kernel, from, to] = work;
      const std::string what = kernel != 0 ? pass.model.kernel(kernel).signature.name
                                           : trace::DescribeTransfer({0, from, to});
      summary_.site_times.push_back({&SiteOf(pass, site), what, time, /*is_idle=*/false});
    }
    uint64_t left = analysis.steady().idle;
    for (const auto& [key, blame] : analysis.blames()) {
      const uint64_t idle =
          std::min(left, blame.in_steady - std::min(blame.in_steady, blame.while_busy));
      left -= idle;
      const Site& site = SiteOf(pass, key.second);
      summary_.site_times.push_back({&site, TitleOf(key.first, site), idle, /*is_idle=*/true});
    }
    summary_.site_times.push_back({&SiteOf(pass, 0), "Short gaps", left, /*is_idle=*/true});
  }

  // The file that holds a frame, if it is newer than the site.
  static std::string FindRebuiltFile(const symbols::Stack& stack, uint64_t unix_time) {
    for (const symbols::Frame& frame : stack.native) {
      struct stat status{};
      if (stat(frame.file.c_str(), &status) != 0 || symbols::IsCudaLibrary(frame.file)) continue;
      if (status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec > unix_time)
        return frame.file;
    }
    return {};
  }

  const Site& SiteOf(const FirstPass& pass, uint64_t id) {
    const Site*& known = sites_[{&pass, id}];
    if (known != nullptr) return *known;
    const trace::ProcessModel::SiteText& recorded = pass.model.site(id);
    symbols::Stack stack = symbols::StackOf(recorded.text);
    if (const std::string file = FindRebuiltFile(stack, recorded.unix_time); !file.empty()) {
      notes_.insert(Concat(ShortenPath(file),
                           " has changed since the recording, so its lines are left out."));
      summary_.lacks_lines = true;
      stack.native.clear();
    }
    const auto kernel = pass.kernel_at_site.find(id);
    known = &summary_.sites->Describe(
        symbols::SiteOf(stack),
        kernel != pass.kernel_at_site.end() ? pass.model.kernel(kernel->second).mangled : "");
    if (!known->is_python && known->line.find(" at ") == std::string::npos &&
        !std::ranges::all_of(stack.native, symbols::IsOthersLibrary, &symbols::Frame::file))
      notes_.insert(
          "C++ code has source lines if it is compiled with -g, and is still where it ran.");
    return *known;
  }

  Playback& playback_;
  const trace::View& view_;
  std::deque<FirstPass> first_passes_;
  std::map<size_t, IdleAnalysis> analyses_;  // By process.
  std::map<std::pair<const FirstPass*, uint64_t>, const Site*> sites_;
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
