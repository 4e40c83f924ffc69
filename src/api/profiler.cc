// Profiler control.
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaProfilerStart() {
  return Entry(Args(), [] { return driver::cuProfilerStart(); });
}

// Without a context, nothing is being profiled.
MYCUDART_EXPORT cudaError_t cudaProfilerStop() {
  return Entry<Needs::kDriver>(Args(), []() -> Status {
    CUcontext current = nullptr;
    RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
    return current != nullptr ? driver::cuProfilerStop() : cudaSuccess;
  });
}
