// A summary, for people.
#include <numeric>
#include <span>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/report/summary.h"
#include "trace/describe.h"

namespace mycudart::cli {
namespace {

class SummaryPage {
 public:
  SummaryPage(const Summary& summary, bool shows_all) : summary_(summary), shows_all_(shows_all) {}

  std::string Write() {
    if (summary_.has_phases) WritePhases();
    WriteTimes("kernel (time on the GPU)", summary_.kernels, 8);
    if (shows_all_) WriteTimes("copy (time on the GPU)", summary_.copies, 0);
    if (shows_all_ || summary_.kernels.empty()) {
      WriteTimes("launch (time on the host)", summary_.launches, 8);
      WriteTimes("call", summary_.calls, 8);
    }
    WriteRanges();
    if (summary_.has_phases) WriteFindings();
    WriteMemory();
    if (!summary_.notes.empty() || !summary_.unfinished.empty()) BeginSection();
    for (const std::string& note : summary_.notes) text_ += Printable(note) + "\n";
    for (const std::string& line : summary_.unfinished) text_ += line;
    return std::move(text_);
  }

 private:
  using Cells = std::initializer_list<std::string>;

  static std::string Format(Cells cells, std::string_view name) {
    std::string line;
    for (const std::string& cell : cells) line += " " + PadLeft(cell, 8);
    return name.empty() ? line : Concat(line, "  ", Printable(name));
  }

  void BeginSection() { text_ += text_.empty() ? "" : "\n"; }
  void WriteRow(Cells cells, std::string_view name) { text_ += Format(cells, name) + "\n"; }
  void WriteHeading(const std::string& line) {
    BeginSection();
    text_ += Paint(Colour::kBold, line) + "\n";
  }

  // Those that fit, which are all if there is only one more.
  template <typename Row>
  std::span<const Row> Shown(const std::vector<Row>& rows, size_t most) const {
    return std::span(rows).first(shows_all_ || rows.size() <= most + 1 ? rows.size() : most);
  }

  void WritePhases() {
    WriteHeading(Format({"time", "kernels", "copies", "idle"},
                        summary_.gpus > 1
                            ? Concat("phase (sums over ", summary_.gpus, " GPUs or processes)")
                            : "phase"));
    const auto write = [&](const Phase& phase, std::string_view name) {
      const uint64_t whole = phase.duration();
      WriteRow({DescribeDuration(whole), DescribeShare(phase.kernels, whole),
                DescribeShare(phase.copies, whole), DescribeShare(phase.idle, whole)},
               name);
    };
    if (summary_.is_window) return write(summary_.steady, "the chosen part of the run");
    WriteRow({DescribeDuration(summary_.start_up), "", "", ""}, "start-up");
    if (summary_.warm_up.duration() != 0) write(summary_.warm_up, "warm-up");
    write(summary_.steady, "steady");
  }

  void WriteTimes(std::string_view heading, const std::vector<TimeRow>& rows, size_t most) {
    if (rows.empty()) return;
    const auto sum = [](std::span<const TimeRow> some, auto part) {
      return std::transform_reduce(some.begin(), some.end(), uint64_t{0}, std::plus(),
                                   [=](const TimeRow& row) { return (row.durations.*part)(); });
    };
    const uint64_t whole = sum(rows, &Durations::total);
    WriteHeading(Format({"share", "count", "total", "median", "p99"}, heading));
    const std::span shown = Shown(rows, most);
    for (const TimeRow& row : shown) {
      const Durations& times = row.durations;
      WriteRow({DescribeShare(times.total(), whole), Concat(times.count()),
                DescribeDuration(times.total()), DescribeDuration(times.Percentile(50)),
                DescribeDuration(times.Percentile(99))},
               row.bytes != 0 ? Concat(row.name, ", ", DescribeSize(row.bytes)) : row.name);
    }
    const std::span rest = std::span(rows).subspan(shown.size());
    if (rest.empty()) return;
    const uint64_t total = sum(rest, &Durations::total);
    WriteRow({DescribeShare(total, whole), Concat(sum(rest, &Durations::count)),
              DescribeDuration(total), "", ""},
             Concat(rest.size(), " more, which --all lists"));
  }

  void WriteRanges() {
    if (summary_.ranges.empty()) return;
    WriteHeading(Format({"GPU", "count", "host", "median", "p99"}, "NVTX range"));
    const std::span shown = Shown(summary_.ranges, 5);
    for (const TimeRow& row : shown) {
      const Durations& times = row.durations;
      WriteRow({row.on_gpu != 0 ? DescribeDuration(row.on_gpu) : "-", Concat(times.count()),
                DescribeDuration(times.total()), DescribeDuration(times.Percentile(50)),
                DescribeDuration(times.Percentile(99))},
               row.name);
    }
    if (const size_t rest = summary_.ranges.size() - shown.size())
      WriteRow({"", "", "", "", ""}, Concat(rest, " more"));
  }

  void WriteFindings() {
    if (summary_.findings.empty()) {
      const bool is_busy = summary_.steady.idle <= summary_.steady.duration() / 10;
      return WriteHeading(is_busy
                              ? "No findings: nothing keeps the GPU waiting for long."
                              : "No findings: no one cause accounts for enough of the idle time.");
    }
    WriteHeading(Format({"at stake", "steady"}, "finding"));
    const std::span shown = Shown(summary_.findings, 4);
    for (const Finding& finding : shown) {
      // Page faults count the warm-up's too.
      const uint64_t steady = summary_.steady.duration();
      const std::string share =
          finding.is_steady ? DescribeShare(std::min<uint64_t>(finding.at_stake, steady), steady)
                            : "-";
      // Without a remedy, the stack has to tell the story.
      const std::vector<std::string> stack =
          finding.remedy.empty() ? finding.site.ShortStack() : std::vector<std::string>();
      const std::string line = stack.empty() ? finding.site.Label() : finding.site.line;
      text_ += Concat(Format({DescribeDuration(finding.at_stake), share}, ""), "  ",
                      Paint(Colour::kYellow, finding.title),
                      line.empty() ? "" : ": " + Printable(line), "\n");
      WriteRow({"", ""}, "  " + finding.evidence);
      if (!finding.remedy.empty()) WriteRow({"", ""}, "  " + finding.remedy);
      for (const std::string& frame : stack) WriteRow({"", ""}, "    " + frame);
    }
    if (const size_t rest = summary_.findings.size() - shown.size())
      WriteRow({"", ""}, Concat(rest, " more"));
  }

  void WriteMemory() {
    if (summary_.peak == 0 && summary_.pinned_peak == 0) return;
    WriteHeading(Concat("Device memory peaked at ", DescribeSize(summary_.peak), ", ",
                        DescribeDuration(summary_.peak_time), " into the run",
                        summary_.pinned_peak != 0
                            ? ", and pinned memory at " + DescribeSize(summary_.pinned_peak)
                            : ""));
    WriteMemoryRows(summary_.at_peak);
    uint64_t bytes = 0;
    uint64_t count = 0;
    for (const MemoryRow& row : summary_.live_at_exit) {
      bytes += row.bytes;
      count += row.kind != MemoryRow::kTensors ? row.count : 0;
    }
    const char* when = summary_.is_cut_off ? " live where the recording ends" : " live at exit";
    text_ += Paint(Colour::kBold, count == 0 ? Concat("Nothing was", when)
                                             : Concat(Count(count, "allocation", "allocations"),
                                                      " of ", DescribeSize(bytes),
                                                      count == 1 ? " was" : " in all were", when)) +
             "\n";
    WriteMemoryRows(summary_.live_at_exit);
  }

  void WriteMemoryRows(const std::vector<MemoryRow>& rows) {
    const std::span shown = Shown(rows, 3);
    for (const MemoryRow& row : shown) {
      const std::string contents = row.Contents() + (row.is_on_host ? ", pinned" : "");
      text_ += Concat(PadLeft(DescribeSize(row.bytes), 12), "  ", Printable(row.Holder()),
                      contents.empty() ? "" : Concat(" (", contents, ")"), "\n");
    }
    uint64_t rest = 0;
    for (const MemoryRow& row : std::span(rows).subspan(shown.size())) rest += row.bytes;
    if (rest != 0)
      text_ += Concat(PadLeft(DescribeSize(rest), 12), "  ", rows.size() - shown.size(),
                      " more lines\n");
  }

  const Summary& summary_;
  bool shows_all_;
  std::string text_;
};

}  // namespace

std::string AsText(const Summary& summary, bool shows_all) {
  return SummaryPage(summary, shows_all).Write();
}

}  // namespace mycudart::cli
