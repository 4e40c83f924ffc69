// CUPTI's functions. It is opened at run time, and only for tracing.
#pragma once
#include <cupti.h>

namespace mycudart::recorder {

// Null if it is not installed.
void* FindInCupti(const char* name);

#define CUPTI_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(::mycudart::recorder::FindInCupti(#name))

// Has CUPTI time the GPU's work. See gpu_time.cc.
CUptiResult StartGpuTiming();

}  // namespace mycudart::recorder
