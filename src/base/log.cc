#include "base/log.h"

#include <cstdio>

#include "base/no_cancel.h"
#include "base/setting.h"

namespace mycudart {
namespace {

void Write(std::string_view message) {
  const NoCancel no_cancel;
  std::fputs(Concat("mycudart: ", message, "\n").c_str(), stderr);
}

LogLevel ReadLevel() {
  const std::string_view value = Setting("MYCUDART_LOG");
  if (value.empty() || EqualsIgnoreCase(value, "error")) return LogLevel::kError;
  if (MeansOff(value)) return LogLevel::kOff;
  if (EqualsIgnoreCase(value, "info")) return LogLevel::kInfo;
  Write(Concat("MYCUDART_LOG is \"", Printable(value), "\", but must be off, error or info"));
  return LogLevel::kError;
}

}  // namespace

void Log(LogLevel level, std::string_view message) {
  static const LogLevel limit = ReadLevel();
  if (level <= limit) Write(message);
}

}  // namespace mycudart
