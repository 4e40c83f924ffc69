// A summary's time by stack, as speedscope reads it.
#include <ranges>

#include "cli/report/summary.h"

namespace mycudart::cli {

std::string AsFlameGraph(const Summary& summary) {
  std::map<std::string, size_t> numbers;
  Json frames = Json::array();
  const auto number_of = [&](const std::string& name) {
    const auto [known, is_new] = numbers.try_emplace(name, numbers.size());
    if (is_new) frames.push_back({{"name", name}});
    return known->second;
  };
  std::map<std::vector<size_t>, uint64_t> times;
  for (const auto& [site, what, time, is_idle] : summary.site_times) {
    if (time == 0) continue;
    std::vector<size_t> stack = {number_of(is_idle ? "GPU idle" : "GPU busy")};
    if (site->stack.empty() && !site->line.empty()) stack.push_back(number_of(site->line));
    for (const std::string& frame : site->stack | std::views::reverse)
      stack.push_back(number_of(frame));
    stack.push_back(number_of(what));
    times[stack] += time;
  }
  Json profile = {{"type", "sampled"},
                  {"name", "the steady phase"},
                  {"unit", "nanoseconds"},
                  {"startValue", 0},
                  {"endValue", summary.steady.duration()},
                  {"samples", Json::array()},
                  {"weights", Json::array()}};
  for (const auto& [stack, time] : times) {
    profile["samples"].push_back(stack);
    profile["weights"].push_back(time);
  }
  const Json file = {{"exporter", "mycudart"},
                     {"$schema", "https://www.speedscope.app/file-format-schema.json"},
                     {"shared", {{"frames", frames}}},
                     {"profiles", Json::array({profile})}};
  return file.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace mycudart::cli
