#pragma once
#include <charconv>
#include <optional>

#include "base/log.h"
#include "base/settings.h"

namespace mycudart {

// Nothing if it is not set, or after a complaint. "Off" is 0.
inline std::optional<int> ReadNumber(const Setting& setting) {
  const std::string_view value = setting.IsOff() ? "0" : setting.Value();
  if (value.empty()) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error == std::errc{} && end == value.end() && number >= setting.least &&
      number <= setting.most) {
    return number;
  }
  Log(LogLevel::kError, setting.Complaint());
  return std::nullopt;
}

}  // namespace mycudart
