// The runtime's life in the process: starting, and fork. It never shuts down.
#pragma once
#include <atomic>

#include "driver/status.h"

namespace mycudart {

// Reasons for which an entry point cannot go straight to its body.
enum Detour : unsigned {  // NOLINT(performance-enum-size): these are the bits of `detours`.
  kNotStarted = 1,        // Not yet, or it failed.
  kForked = 2,            // A child cannot use the driver that its parent started.
  kEagerLoads = 4,        // CUDA_MODULE_LOADING=EAGER, and a fat binary waits to be loaded.
  kTraceCalls = 8,        // A trace wants every call.
  kHeldLaunches = 16,     // A batch has to be submitted first.
};

// Zero nearly always, so that all these cases together cost an entry point one test.
inline constinit std::atomic<unsigned> detours{kNotStarted};

// Starts the driver and finds the devices, the first time. A failure is permanent.
Status Start();

// Says on stderr why Start failed, the first time.
void ExplainFailedStart();

inline bool IsForkedChild() { return (detours & kForked) != 0; }

}  // namespace mycudart
