#include "base/log.h"

#include <atomic>

#include "base/settings.h"
#include "base/standard_error.h"

namespace mycudart {
namespace {

void Write(std::string_view message) { WriteToStderr(Concat("mycudart: ", message, "\n")); }

LogLevel ReadLevel() {
  const std::string_view value = settings::kLog.Value();
  if (value.empty() || EqualsIgnoreCase(value, "error")) return LogLevel::kError;
  if (MeansOff(value)) return LogLevel::kOff;
  if (EqualsIgnoreCase(value, "info")) return LogLevel::kInfo;
  Write(settings::kLog.Complaint());
  return LogLevel::kError;
}

}  // namespace

bool IsLogged(LogLevel level) {
  // No lock, as a static's first use would take: a child that was forked meanwhile would hang on
  // it.
  static constinit std::atomic<int> limit{-1};
  if (limit < 0) limit = static_cast<int>(ReadLevel());
  return static_cast<int>(level) <= limit;
}

void Log(LogLevel level, std::string_view message) {
  if (IsLogged(level)) Write(message);
}

}  // namespace mycudart
