// The state of the process, as far as every entry point has to look at it.
#pragma once
#include <atomic>

namespace mycudart {

// Reasons for which an entry point cannot go straight to its body.
enum SlowPath : unsigned {  // NOLINT(performance-enum-size): these are the bits of `slow_path`.
  kNotStarted = 1,          // Not yet, or it failed.
  kForked = 2,              // A child cannot use the driver that its parent started.
  kEagerLoads = 4,          // CUDA_MODULE_LOADING=EAGER, and a fat binary waits to be loaded.
  kReportCalls = 8,         // A trace wants every call.
};

// Zero nearly always, so that all these cases together cost an entry point one test.
inline constinit std::atomic<unsigned> slow_path{kNotStarted};

inline bool IsForkedChild() { return (slow_path & kForked) != 0; }

}  // namespace mycudart
