// CUPTI's functions. It is opened at run time, and only for tracing.
#pragma once
#include <cupti.h>

namespace mycudart::recorder {

// Null if it is not installed.
void* FindInCupti(const char* name);

#define CUPTI_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(::mycudart::recorder::FindInCupti(#name))

// StartGpuTiming finds these. A later look-up would take the dynamic linker's lock, and whoever
// holds that may be waiting for the caller, as a constructor does that calls exit.
struct TimingFunctions {
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) get_next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) count_dropped;
  decltype(&cuptiGetStreamIdEx) get_stream_id;
};
inline constinit TimingFunctions timing{};

// Has CUPTI time the GPU's work. See gpu_time.cc.
CUptiResult StartGpuTiming();

}  // namespace mycudart::recorder
