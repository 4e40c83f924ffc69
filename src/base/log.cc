#include "base/log.h"

#include <atomic>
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
  // No lock, as a static's first use would take: a child that was forked meanwhile would hang on
  // it.
  static constinit std::atomic<int> limit{-1};
  if (limit < 0) limit = static_cast<int>(ReadLevel());
  if (static_cast<int>(level) <= limit) Write(message);
}

}  // namespace mycudart
