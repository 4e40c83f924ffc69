// Calls that are still in the queue layer have to reach the driver before any call that could
// observe them. Such a call passes this barrier, unless that layer wraps it and so knows better.
#pragma once
#include <cuda.h>

#include <atomic>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace mycudart::driver {

// Which earlier work a function comes after, on NVIDIA's driver.
enum class Follows : uint8_t {
  kNothing,     // It is a query, and passes no barrier.
  kItsStream,   // What CUDA's rules put before work on its stream, if it has one.
  kEverything,  // It waits for the GPU, or changes how a launch runs, or is not known.
};

struct Arrival {
  const char* function;
  Follows follows;
  std::optional<CUstream> stream;  // In which 0 means the legacy stream.
};

// Null unless the queue layer is on.
inline constinit std::atomic<void (*)(const Arrival& call)> barrier{nullptr};

constexpr bool StartsWithAny(std::string_view name,
                             std::initializer_list<std::string_view> starts) {
  for (const std::string_view start : starts) {
    if (name.starts_with(start)) return true;
  }
  return false;
}

// These neither affect queued work nor depend on it, and never wait for the GPU.
constexpr bool IsQuery(std::string_view function) {
  return StartsWithAny(function, {"cuCtxFromGreenCtx",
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
                                  "cuThreadExchangeStreamCaptureMode"});
}

// These have no stream, and do not wait for the GPU. So a correct program has itself waited for any
// work that they could disturb.
constexpr bool IsOutsideStreams(std::string_view function) {
  if (StartsWithAny(function,
                    {"cuArrayDestroy", "cuGraphics", "cuLibraryUnload", "cuMemHostUnregister",
                     "cuMipmappedArrayDestroy", "cuMulticastUnbind"}))
    return false;
  return StartsWithAny(function, {"cuArray",
                                  "cuCoredump",
                                  "cuCtxCreate",
                                  "cuCtxResetPersistingL2Cache",
                                  "cuCtxSetCacheConfig",
                                  "cuDev",
                                  "cuExternalMemoryGet",
                                  "cuFlushGPUDirectRDMAWrites",
                                  "cuFuncGet",
                                  "cuFuncIsLoaded",
                                  "cuFuncLoad",
                                  "cuFuncSetCacheConfig",
                                  "cuFuncSetSharedMemConfig",
                                  "cuGetExportTable",
                                  "cuGraph",
                                  "cuGreenCtxCreate",
                                  "cuGreenCtxGet",
                                  "cuGreenCtxStreamCreate",
                                  "cuImportExternal",
                                  "cuInit",
                                  "cuIpcGet",
                                  "cuIpcOpen",
                                  "cuKernelGet",
                                  "cuKernelSetCacheConfig",
                                  "cuLibrary",
                                  "cuLink",
                                  "cuLogs",
                                  "cuMemAddress",
                                  "cuMemAdvise",
                                  "cuMemAlloc",
                                  "cuMemCreate",
                                  "cuMemExport",
                                  "cuMemGet",
                                  "cuMemHost",
                                  "cuMemImport",
                                  "cuMemMap",
                                  "cuMemPool",
                                  "cuMemRangeGet",
                                  "cuMemRelease",
                                  "cuMemRetain",
                                  "cuMemSetAccess",
                                  "cuMemSetMemPool",
                                  "cuMemUnmap",
                                  "cuMipmappedArray",
                                  "cuModuleEnumerate",
                                  "cuModuleGet",
                                  "cuMulticast",
                                  "cuOccupancy",
                                  "cuPointerSet",
                                  "cuProfiler",
                                  "cuSurfObject",
                                  "cuSurfRefGet",
                                  "cuTexObject",
                                  "cuTexRefGet",
                                  "cuUserObject"}) &&
         !function.starts_with("cuDevicePrimaryCtx");
}

// The copies and memsets that take no stream are on the default one. A copy between devices also
// follows all the work of both.
constexpr bool IsOnDefaultStream(std::string_view function) {
  return StartsWithAny(function, {"cuMemcpy", "cuMemset"}) &&
         !StartsWithAny(function, {"cuMemcpyPeer", "cuMemcpy3DPeer"});
}

constexpr Follows WhatItFollows(std::string_view function, bool takes_stream) {
  // The layer always wraps the second, and so the path of a launch needs no test.
  if (IsQuery(function) || function == "cuLaunchKernelEx") return Follows::kNothing;
  return takes_stream || IsOnDefaultStream(function) || IsOutsideStreams(function)
             ? Follows::kItsStream
             : Follows::kEverything;
}

// The stream that a call is on, given its argument of that type, if it has one.
inline std::optional<CUstream> StreamOfCall(std::string_view function,
                                            std::optional<CUstream> argument, bool per_thread) {
  if (!argument && IsOnDefaultStream(function)) argument = nullptr;
  return per_thread && argument == nullptr ? CU_STREAM_PER_THREAD : argument;
}

}  // namespace mycudart::driver
