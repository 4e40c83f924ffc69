// What the tests of summaries and timelines share.
#pragma once
#include <set>

#include "programs/debug.h"

namespace mycudart::test {

constexpr const char* kProfiledOurs = MYCUDART_BUILD_DIR "/tests/profiled_ours";
constexpr const char* kProfiledDefault = MYCUDART_BUILD_DIR "/tests/profiled_default";

inline nlohmann::json JsonOf(const Outcome& outcome) {
  EXPECT_TRUE(nlohmann::json::accept(outcome.out)) << outcome;
  return nlohmann::json::parse(outcome.out, nullptr, /*allow_exceptions=*/false);
}

// Each as "kind line".
inline Words FindingsOf(const nlohmann::json& summary) {
  Words findings;
  for (const auto& finding : summary.at("findings")) {
    const auto& line = finding["line"];
    findings.push_back(finding["kind"].get<std::string>() + " " +
                       (line.is_null() ? "" : line.get<std::string>()));
  }
  return findings;
}

inline nlohmann::json RowOf(const nlohmann::json& table, const std::string& name) {
  for (const auto& row : table) {
    if (row["name"] == name) return row;
  }
  ADD_FAILURE() << name << " is not in " << table;
  return {};
}

// Checks what Perfetto needs to keep everything: a track's slices nest, and each arrow has a start.
// Returns how many slices there are of each name.
inline std::map<std::string, int> CheckTimeline(const nlohmann::json& timeline) {
  std::map<std::string, int> counts;
  std::map<std::pair<int64_t, int64_t>, std::multiset<std::pair<int64_t, int64_t>>> tracks;
  std::set<int64_t> arrows;
  for (const auto& event : timeline.at("traceEvents")) {
    if (event["ph"] != "X") continue;
    ++counts[event["name"]];
    const int64_t start = std::llround(event["ts"].get<double>() * 1000);
    const int64_t end = start + std::llround(event["dur"].get<double>() * 1000);
    tracks[{event["pid"], event["tid"]}].emplace(start, -end);
    EXPECT_TRUE(!event.contains("flow_out") ||
                arrows.insert(event["bind_id"].get<int64_t>()).second);
    EXPECT_TRUE(!event.contains("flow_in") || arrows.contains(event["bind_id"])) << event;
  }
  for (const auto& [track, slices] : tracks) {
    std::vector<int64_t> ends;
    for (const auto& [start, minus_end] : slices) {
      while (!ends.empty() && ends.back() <= start) ends.pop_back();
      EXPECT_TRUE(ends.empty() || -minus_end <= ends.back()) << "at " << start;
      ends.push_back(-minus_end);
    }
  }
  return counts;
}

}  // namespace mycudart::test
