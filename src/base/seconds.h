// The one way in which options and settings spell a time.
#pragma once
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"

namespace mycudart {

inline constexpr const char* kTimeExamples = "a time such as 2.5, 2.5s, 500ms or 10min";

// Nothing, unless it is a number that is not negative, with a unit or else in seconds.
inline std::optional<double> ParseSeconds(std::string_view text) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  text = Trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  for (const auto& [unit, seconds] : kUnits) {
    if (EqualsIgnoreCase(Trim({end, text.end()}), unit)) return number * seconds;
  }
  return std::nullopt;
}

}  // namespace mycudart
