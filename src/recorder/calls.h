// Makes the records of calls, with their sites and correlation ids where those are wanted.
#pragma once
#include "trace/hooks.h"

namespace mycudart::recorder {

// `clock` and `start` are from trace::Now. `flags` are those that the report does not tell.
void RecordLaunch(uint64_t clock, uint64_t duration, const trace::LaunchReport& report, int result,
                  uint64_t flags = 0);
void RecordDriverCall(uint64_t start, trace::DriverCall call);
void RecordAllocation(trace::Allocation allocation);

}  // namespace mycudart::recorder
