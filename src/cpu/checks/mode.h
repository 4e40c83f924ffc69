// What the command has asked the CPU device to watch.
#pragma once
#include "base/settings.h"
#include "output/records.h"

namespace mycudart::cpu::checks {

inline const WatchRequest& Request() {
  static const auto& request = *new WatchRequest(
      WatchRequest::Parse(IsCpuDeviceChosen() ? settings::kCpuWatch.Value() : ""));
  return request;
}

inline bool AreChecksOn() {
  using enum WatchRequest::Mode;
  return Request().mode == kChecks || Request().mode == kChecksAndNans;
}

}  // namespace mycudart::cpu::checks
