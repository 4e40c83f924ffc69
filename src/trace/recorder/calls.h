// Makes the records of calls, with their sites and correlation ids where those are wanted.
#pragma once
#include "trace/hooks.h"

namespace mycudart::recorder {

// See trace/hooks.h.
void RecordLaunch(uint64_t start, const trace::LaunchReport& report, int result);
void RecordDriverCall(uint64_t start, trace::DriverCall call, CUstream stream);

}  // namespace mycudart::recorder
