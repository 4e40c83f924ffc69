// Environment variables, as people type them.
#pragma once
#include <charconv>
#include <cstdlib>
#include <optional>

#include "base/log.h"
#include "base/text.h"

namespace mycudart {

// Empty if it is not set.
inline std::string_view Setting(const char* name) { return Trim(std::getenv(name) ?: ""); }

inline bool MeansOn(std::string_view value) {
  return value == "1" || EqualsIgnoreCase(value, "on") || EqualsIgnoreCase(value, "true");
}

inline bool MeansOff(std::string_view value) {
  return value == "0" || EqualsIgnoreCase(value, "off") || EqualsIgnoreCase(value, "false");
}

inline void ComplainOfSetting(const char* name, std::string_view allowed) {
  Log(LogLevel::kError,
      Concat(name, " is \"", Printable(Setting(name)), "\", but must be ", allowed));
}

// Nothing if it is not set, or after a complaint. "Off" is 0.
inline std::optional<int> NumberSetting(const char* name, int least, int most) {
  const std::string_view value = MeansOff(Setting(name)) ? "0" : Setting(name);
  if (value.empty()) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error == std::errc{} && end == value.end() && number >= least && number <= most)
    return number;
  ComplainOfSetting(name, Concat("a number from ", least, " to ", most));
  return std::nullopt;
}

}  // namespace mycudart
