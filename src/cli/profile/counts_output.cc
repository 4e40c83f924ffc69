// The counts of `mycudart profile --cpu`, for people and as JSON. docs/counts.md describes both.
#include <algorithm>

#include "cli/colour.h"
#include "cli/json.h"
#include "cli/profile/counts.h"

namespace mycudart::cli {
namespace {

std::string CountsRow(std::initializer_list<std::string> cells, std::string_view name) {
  std::string row;
  for (const std::string& cell : cells) row += PadLeft(cell, 11);
  return Concat(row, "  ", Printable(name));
}

std::string CountsRow(const Counts& counts, std::string_view name) {
  const auto average = [&](Counts::Kind kind) {
    const Requests& requests = counts.requests[kind];
    const uint64_t sum =
        kind < Counts::kSharedLoad ? requests.cost : requests.cost - requests.least_cost;
    return requests.count != 0 ? DescribeAverage(sum, requests.count) : "";
  };
  return CountsRow({WithCommas(counts.instructions),
                    DescribeShare(counts.active_lanes, 32 * counts.instructions),
                    average(Counts::kGlobalLoad), average(Counts::kGlobalStore),
                    average(Counts::kSharedLoad), average(Counts::kSharedStore)},
                   name) +
         "\n";
}

void AddCounts(Json& json, const Counts& counts) {
  json["instructions"] = counts.instructions;
  json["active_lanes"] = counts.active_lanes;
  for (size_t kind = 0; kind < counts.requests.size(); ++kind) {
    const auto [count, cost, least] = counts.requests[kind];
    json[Concat(Counts::kKindNames[kind], "s")] =
        kind < Counts::kSharedLoad
            ? Json{{"requests", count}, {"sectors", cost}, {"least_sectors", least}}
            : Json{{"requests", count}, {"conflicts", cost - least}};
  }
}

}  // namespace

std::string CountsAsText(const std::vector<CountedKernel>& kernels, bool shows_all) {
  std::string text;
  for (const CountedKernel& kernel : kernels) {
    text += Concat(text.empty() ? "" : "\n", Paint(Colour::kBold, Printable(kernel.name)), ", ",
                   Count(kernel.launches, "launch", "launches"), "\n");
    text += Concat(PadLeft("warp", 11), PadLeft("active", 11), PadLeft("sectors for each", 22),
                   PadLeft("conflicts for each", 22), "\n");
    text += CountsRow({"steps", "lanes", "load", "store", "load", "store"}, "line") + "\n";
    for (const auto& [name, counts] : kernel.lines) {
      const bool uses_memory = std::ranges::any_of(
          counts.requests, [](const Requests& some) { return some.count != 0; });
      if (shows_all || uses_memory ||
          std::ranges::count(kernel.findings, name, &CountedKernel::Finding::line) != 0)
        text += CountsRow(counts, name);
    }
    text += CountsRow(kernel.total, "the whole kernel");
    for (const CountedKernel::Finding& finding : kernel.findings)
      text += Concat("  ", Paint(Colour::kYellow, Printable(finding.line)), ": ", finding.what,
                     ".\n    ", finding.remedy, ".\n");
  }
  if (!std::ranges::all_of(kernels, &CountedKernel::has_source_lines))
    text += "\nCompile with -lineinfo to get the source's lines.\n";
  return text;
}

std::string CountsAsJson(const std::vector<CountedKernel>& kernels) {
  Json all = Json::array();
  for (const CountedKernel& kernel : kernels) {
    Json lines = Json::array(), findings = Json::array();
    for (const auto& [name, counts] : kernel.lines)
      AddCounts(lines.emplace_back(Json{{"line", name}}), counts);
    for (const auto& [kind, line, what, remedy] : kernel.findings)
      findings.push_back({{"kind", kind}, {"line", line}, {"what", what}, {"remedy", remedy}});
    Json& json = all.emplace_back(Json{{"kernel", kernel.name},
                                       {"kernel_in_full", kernel.full_name},
                                       {"launches", kernel.launches}});
    AddCounts(json, kernel.total);
    json["lines"] = lines;
    json["findings"] = findings;
  }
  return ToText({{"mycudart_counts", 1}, {"kernels", all}});
}

}  // namespace mycudart::cli
