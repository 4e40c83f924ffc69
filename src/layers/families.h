// The driver has several functions for each of these jobs. Here a layer wraps them all at once.
//
// A body gets `call`, which makes the program's call just as it was made, and then a description
// of it in which stream 0 always means the legacy stream.
#pragma once
#include <algorithm>
#include <span>

#include "driver/mirror.h"
#include "layers/chain.h"
#include "layers/devices.h"

namespace mycudart::layers {

// The stream that `function` means by a handle. For a per-thread twin, 0 is the thread's own.
template <typename Function>
CUstream MeantStream(Function /*function*/, CUstream stream) {
  return Function::kIsPerThread && stream == nullptr ? CU_STREAM_PER_THREAD : stream;
}

// Wraps a function and its per-thread twin. `body` takes `next`, then a function that says which
// stream a handle means, then the call's arguments.
template <Layer layer, typename Body>
void WrapTwins(auto legacy, auto per_thread, Body /*body*/) {
  const auto wrap = []<typename Function>(Function function) {
    Wrap<layer>(function, [](auto next, auto... args) {
      return Body{}(next, [](CUstream stream) { return MeantStream(Function{}, stream); }, args...);
    });
  };
  wrap(per_thread);  // It comes first, in case a driver has one function for both.
  wrap(legacy);
}

// body(call, CUgraphExec, CUstream)
template <Layer layer, typename Body>
void WrapGraphLaunches(Body /*body*/) {
  WrapTwins<layer>(driver::cuGraphLaunch, driver::cuGraphLaunch_ptsz,
                   [](auto next, auto meant, CUgraphExec graph, CUstream stream) {
                     return Body{}([=] { return next(graph, stream); }, graph, meant(stream));
                   });
}

// A copy of a run of bytes that may cross between the host and a device.
struct LinearCopy {
  void* dst;
  const void* src;
  size_t count;
  cudaMemcpyKind kind;
  CUstream stream;
  bool is_async;
};

// body(call, const LinearCopy&)
template <Layer layer, typename Body>
void WrapLinearCopies(Body /*body*/) {
  // Only the asynchronous ones take a stream.
  constexpr auto kCopy = []<typename Dst, typename Src>(auto next, auto meant, Dst dst, Src src,
                                                        size_t count, auto... stream) {
    constexpr cudaMemcpyKind kKind = std::is_pointer_v<Src>   ? cudaMemcpyHostToDevice
                                     : std::is_pointer_v<Dst> ? cudaMemcpyDeviceToHost
                                                              : cudaMemcpyDefault;
    return Body{}([=] { return next(dst, src, count, stream...); },
                  LinearCopy{reinterpret_cast<void*>(dst), reinterpret_cast<const void*>(src),
                             count, kKind, meant(CUstream{stream...}), sizeof...(stream) != 0});
  };
  WrapTwins<layer>(driver::cuMemcpy, driver::cuMemcpy_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpyHtoD, driver::cuMemcpyHtoD_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpyDtoH, driver::cuMemcpyDtoH_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpyAsync, driver::cuMemcpyAsync_ptsz, kCopy);
  WrapTwins<layer>(driver::cuMemcpyHtoDAsync, driver::cuMemcpyHtoDAsync_ptsz, kCopy);
  WrapTwins<layer>(driver::cuMemcpyDtoHAsync, driver::cuMemcpyDtoHAsync_ptsz, kCopy);
}

inline CUDA_MEMCPY3D As3D(const CUDA_MEMCPY3D& copy) { return copy; }

inline CUDA_MEMCPY3D As3D(const CUDA_MEMCPY2D& c) {
  return {
      c.srcXInBytes, c.srcY,     /*srcZ=*/0,   /*srcLOD=*/0,      c.srcMemoryType,   c.srcHost,
      c.srcDevice,   c.srcArray, nullptr,      c.srcPitch,        c.srcY + c.Height, c.dstXInBytes,
      c.dstY,        /*dstZ=*/0, /*dstLOD=*/0, c.dstMemoryType,   c.dstHost,         c.dstDevice,
      c.dstArray,    nullptr,    c.dstPitch,   c.dstY + c.Height, c.WidthInBytes,    c.Height,
      /*Depth=*/1};
}

// A 2D or 3D copy within a context.
struct ShapedCopy : CUDA_MEMCPY3D {
  size_t bytes() const { return WidthInBytes * Height * Depth; }

  CUstream stream;
  bool is_async;
};

// body(call, const ShapedCopy&)
template <Layer layer, typename Body>
void WrapShapedCopies(Body /*body*/) {
  constexpr auto kCopy = [](auto next, auto meant, const auto* copy, auto... stream) {
    const auto call = [=] { return next(copy, stream...); };
    if (copy == nullptr) return call();
    return Body{}(call,
                  ShapedCopy{As3D(*copy), meant(CUstream{stream...}), sizeof...(stream) != 0});
  };
  WrapTwins<layer>(driver::cuMemcpy2D, driver::cuMemcpy2D_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpy2DUnaligned, driver::cuMemcpy2DUnaligned_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpy2DAsync, driver::cuMemcpy2DAsync_ptsz, kCopy);
  WrapTwins<layer>(driver::cuMemcpy3D, driver::cuMemcpy3D_ptds, kCopy);
  WrapTwins<layer>(driver::cuMemcpy3DAsync, driver::cuMemcpy3DAsync_ptsz, kCopy);
}

// body(call, CUstream)
template <Layer layer, typename Body>
void WrapCaptureBeginnings(Body /*body*/) {
  constexpr auto kBegin = [](auto next, auto meant, CUstream stream, auto... rest) {
    return Body{}([=] { return next(stream, rest...); }, meant(stream));
  };
  WrapTwins<layer>(driver::cuStreamBeginCapture_v1, driver::cuStreamBeginCapture_v1_ptsz, kBegin);
  WrapTwins<layer>(driver::cuStreamBeginCapture, driver::cuStreamBeginCapture_ptsz, kBegin);
  WrapTwins<layer>(driver::cuStreamBeginCaptureToGraph, driver::cuStreamBeginCaptureToGraph_ptsz,
                   kBegin);
#if CUDA_VERSION >= 13030
  WrapTwins<layer>(driver::cuStreamBeginRecaptureToGraph,
                   driver::cuStreamBeginRecaptureToGraph_ptsz, kBegin);
#endif
}

// Whether the options of cuLibraryLoadData promise that the image outlasts the library.
inline bool IsPreserved(const CUlibraryOption* options, unsigned count) {
  return std::ranges::count(std::span(options, count), CU_LIBRARY_BINARY_IS_PRESERVED) != 0;
}

// Calls visit(handle, code) for each function of a module, or kernel of a library, that is listed.
template <Layer layer, typename Visit>
void AfterEnumerations(Visit /*visit*/) {
  constexpr auto kList = []<typename Code>(auto next, auto* handles, unsigned room, Code code) {
    const CUresult result = next(handles, room, code);
    if (result != CUDA_SUCCESS) return result;
    unsigned count = 0;
    if constexpr (std::is_same_v<Code, CUmodule>) {
      driver::cuModuleGetFunctionCount(&count, code).IgnoreError();
    } else {
      Below{layer}(driver::cuLibraryGetKernelCount, &count, code).IgnoreError();
    }
    for (auto handle : std::span(handles, std::min(room, count))) Visit{}(handle, code);
    return result;
  };
  Wrap<layer>(driver::cuModuleEnumerateFunctions, kList);
  Wrap<layer>(driver::cuLibraryEnumerateKernels, kList);
}

// body(next, CUdevice)
template <Layer layer>
void WrapPrimaryContextEnds(auto body) {
  WrapEach<layer>(body, driver::cuDevicePrimaryCtxReset_v1, driver::cuDevicePrimaryCtxRelease_v1,
                  driver::cuDevicePrimaryCtxReset, driver::cuDevicePrimaryCtxRelease);
}

// The calls that may unload kernels. body(call)
template <Layer layer, typename Body>
void WrapUnloads(Body /*body*/) {
  constexpr auto kUnload = [](auto next, auto what) { return Body{}([=] { return next(what); }); };
  Wrap<layer>(driver::cuModuleUnload, kUnload);
  Wrap<layer>(driver::cuLibraryUnload, kUnload);
  Wrap<layer>(driver::cuCtxDestroy, kUnload);
  WrapPrimaryContextEnds<layer>(kUnload);
}

// Calls ended(CUcontext) after a context has been destroyed or reset, and before() ahead of each
// call that may do that.
template <Layer layer, typename Ended, typename Before = decltype([] {})>
void AfterContextEnds(Ended /*ended*/, Before /*before*/ = {}) {
  Wrap<layer>(driver::cuCtxDestroy, [](auto next, CUcontext context) {
    Before{}();
    const CUresult result = next(context);
    if (result == CUDA_SUCCESS) Ended{}(context);
    return result;
  });
  constexpr auto kPrimary = [](auto next, CUdevice device) {
    Before{}();
    CUcontext context = ActivePrimaryContext(device);
    const CUresult result = next(device);
    if (context != nullptr && ActivePrimaryContext(device) == nullptr) Ended{}(context);
    return result;
  };
  WrapPrimaryContextEnds<layer>(kPrimary);
}

}  // namespace mycudart::layers
