// A summary, for tools. docs/profile.md lists the fields.
#include "base/text.h"
#include "cli/json.h"
#include "cli/report/summary.h"

namespace mycudart::cli {
namespace {

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json OfPhase(const Phase& phase) {
  return {{"duration_ns", phase.duration()},
          {"kernels_ns", phase.kernels},
          {"copies_ns", phase.copies},
          {"idle_ns", phase.idle}};
}

// `add` puts in what only some tables have.
Json OfTimes(const std::vector<TimeRow>& rows, void (*add)(Json&, const TimeRow&) = nullptr) {
  Json list = Json::array();
  for (const TimeRow& row : rows) {
    list.push_back({{"name", row.name},
                    {"count", row.durations.count()},
                    {"total_ns", row.durations.total()},
                    {"median_ns", row.durations.Percentile(50)},
                    {"p99_ns", row.durations.Percentile(99)}});
    if (add != nullptr) add(list.back(), row);
  }
  return list;
}

Json OfFindings(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", finding.kind},
                    {"line", OrNull(finding.site.line)},
                    {"stack", finding.site.stack},
                    {"at_stake_ns", finding.at_stake},
                    {"steady", finding.is_steady},
                    {"count", finding.count},
                    {"title", finding.title},
                    {"evidence", finding.evidence},
                    {"remedy", finding.remedy}});
  }
  return list;
}

// The GPU's busy time in the steady phase.
Json OfLines(const std::vector<SiteTime>& site_times) {
  struct Line {
    uint64_t time = 0;
    std::map<std::string, uint64_t> by_work;
  };
  std::map<std::string, Line> lines;
  for (const auto& [site, what, time, is_idle] : site_times) {
    if (is_idle || site->Label().empty()) continue;
    Line& line = lines[site->Label()];
    line.time += time;
    line.by_work[what] += time;
  }
  std::vector<Json> list;
  list.reserve(lines.size());
  for (const auto& [name, line] : lines) {
    const auto most =
        std::ranges::max_element(line.by_work, {}, [](const auto& work) { return work.second; });
    list.push_back({{"name", name}, {"total_ns", line.time}, {"mostly", most->first}});
  }
  std::ranges::stable_sort(list, std::greater(),
                           [](const Json& line) { return line["total_ns"].get<uint64_t>(); });
  return list;
}

Json OfMemory(const std::vector<MemoryRow>& rows) {
  Json list = Json::array();
  for (const MemoryRow& row : rows) {
    list.push_back({{"line", OrNull(row.site.line)},
                    {"kind", row.KindName()},
                    {"holder", row.Holder()},
                    {"stack", row.site.stack},
                    {"bytes", row.bytes},
                    {"count", row.count},
                    {"pinned", row.is_on_host}});
    if (row.first_number != 0) list.back()["first"] = row.first_number;
  }
  return list;
}

}  // namespace

Json AsJson(const Summary& summary) {
  const auto add_full_name = [](Json& json, const TimeRow& row) {
    json["full_name"] = row.full_name;
  };
  Json unfinished = Json::array();
  for (const std::string& line : summary.unfinished) unfinished.push_back(Trim(line));
  const Json phases = {{"gpus", summary.gpus},
                       {"window", summary.is_window},
                       {"start_up_ns", summary.start_up},
                       {"warm_up", OfPhase(summary.warm_up)},
                       {"steady", OfPhase(summary.steady)}};
  return {{"mycudart_summary", 1},
          {"programs", summary.programs},
          {"phases", summary.has_phases ? phases : Json()},
          {"findings", OfFindings(summary.findings)},
          {"kernels", OfTimes(summary.kernels, add_full_name)},
          {"lines", OfLines(summary.site_times)},
          {"copies", OfTimes(summary.copies,
                             [](Json& json, const TimeRow& row) { json["bytes"] = row.bytes; })},
          {"ranges", OfTimes(summary.ranges,
                             [](Json& json, const TimeRow& row) { json["gpu_ns"] = row.on_gpu; })},
          {"launches", OfTimes(summary.launches, add_full_name)},
          {"calls", OfTimes(summary.calls)},
          {"memory",
           {{"peak_bytes", summary.peak},
            {"peak_at_ns", summary.peak_time},
            {"pinned_peak_bytes", summary.pinned_peak},
            {"at_peak", OfMemory(summary.at_peak)},
            {"live_at_exit", OfMemory(summary.live_at_exit)}}},
          {"cut_off", summary.is_cut_off},
          {"lacks_lines", summary.lacks_lines},
          {"dropped", summary.dropped},
          {"unfinished", unfinished},
          {"notes", summary.notes}};
}

}  // namespace mycudart::cli
