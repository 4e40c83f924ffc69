// Calls that are still in the queue layer have to reach the driver before any call that could
// observe them. Such a call passes this barrier, unless that layer wraps it and so knows better.
#pragma once
#include <atomic>
#include <string_view>

namespace mycudart::driver {

// Null unless the queue layer is on. It is given the name of the function that is to be called.
inline constinit std::atomic<void (*)(const char* function)> barrier{nullptr};

// False only for calls that neither affect queued work nor depend on it, and that never wait for
// the GPU. So a function that we know nothing about has to pass the barrier.
constexpr bool NeedsBarrier(std::string_view function) {
  constexpr std::string_view kStarts[] = {"cuCtxFromGreenCtx",
                                          "cuCtxGet",
                                          "cuCtxPopCurrent",
                                          "cuCtxPushCurrent",
                                          "cuCtxSetCurrent",
                                          "cuDeviceCanAccessPeer",
                                          "cuDeviceGet",
                                          "cuDevicePrimaryCtxGetState",
                                          "cuDevicePrimaryCtxRetain",
                                          "cuDeviceTotalMem",
                                          "cuDriverGetVersion",
                                          "cuFuncGetName",
                                          "cuGetError",
                                          "cuGetProcAddress",
                                          "cuGraphAddBatchMemOpNode",
                                          "cuGraphAddEventRecordNode",
                                          "cuGraphAddMemcpyNode",
                                          "cuGraphCreate",
                                          "cuGraphDestroy",
                                          "cuGraphExecDestroy",
                                          "cuKernelGetName",
                                          "cuLibraryGetKernel",
                                          "cuMemGetAddressRange",
                                          "cuMemHostGet",
                                          "cuPointerGet",
                                          "cuStreamCreate",
                                          "cuStreamGet",
                                          "cuStreamIsCapturing",
                                          "cuTensorMap",
                                          "cuThreadExchangeStreamCaptureMode"};
  for (const std::string_view start : kStarts) {
    if (function.starts_with(start)) return false;
  }
  // The layer always wraps this one, and so the path of a launch needs no test.
  return function != "cuLaunchKernelEx";
}

}  // namespace mycudart::driver
