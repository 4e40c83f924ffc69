// A layer that holds launches back has to submit them before any call that could observe them.
#pragma once
#include <cuda.h>

#include <atomic>
#include <string_view>

namespace mycudart::driver {

// Null unless launches are held. It submits them, and returns the error of one that failed.
inline constinit std::atomic<CUresult (*)()> barrier{nullptr};

inline CUresult PassBarrier() {
  const auto submit = barrier.load(std::memory_order_acquire);
  if (submit == nullptr) [[likely]]
    return CUDA_SUCCESS;
  return submit();
}

// False only for questions whose answers held launches cannot change, and for the launch that the
// layer itself wraps. So a function that we know nothing about has to pass the barrier.
constexpr bool NeedsBarrier(std::string_view function) {
  constexpr std::string_view kQueries[] = {"cuCtxFromGreenCtx",
                                           "cuCtxGetCurrent",
                                           "cuCtxGetDevice",
                                           "cuCtxGetId",
                                           "cuCtxPopCurrent",
                                           "cuCtxPushCurrent",
                                           "cuCtxSetCurrent",
                                           "cuDeviceGetAttribute",
                                           "cuDeviceGetCount",
                                           "cuDriverGetVersion",
                                           "cuFuncGet",
                                           "cuGetError",
                                           "cuGetProcAddress",
                                           "cuKernelGet",
                                           "cuLibraryGetKernel",
                                           "cuModuleGetFunction",
                                           "cuOccupancy",
                                           "cuStreamGetCtx",
                                           "cuStreamGetGreenCtx",
                                           "cuStreamIsCapturing",
                                           "cuDevicePrimaryCtxGetState"};
  for (const std::string_view start : kQueries) {
    if (function.starts_with(start)) return false;
  }
  return function != "cuLaunchKernelEx";
}

}  // namespace mycudart::driver
