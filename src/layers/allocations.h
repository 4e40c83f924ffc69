// The families of functions that allocate and free. See families.h.
#pragma once
#include "layers/families.h"

namespace mycudart::layers {

struct NewMemory {
  uint64_t address;  // 0 if the driver has refused.
  size_t size;
  CUcontext context;  // The context whose destruction frees it, or null.
  bool is_on_device;
  bool is_managed = false;
};

// Calls after(CUresult, const NewMemory&).
template <Layer layer, typename After>
void AfterAllocations(After /*after*/) {
  static constexpr auto kReport = [](CUresult result, const auto* address, NewMemory memory) {
    if (result == CUDA_SUCCESS && memory.size != 0)
      memory.address = reinterpret_cast<uintptr_t>(reinterpret_cast<void*>(*address));
    After{}(result, memory);
    return result;
  };
  constexpr auto kInContext = []<typename T>(auto next, T* address, size_t size, auto... rest) {
    const CUresult result = next(address, size, rest...);
    return kReport(result, address, {0, size, CurrentContext(), !std::is_pointer_v<T>});
  };
  WrapEach<layer>(kInContext, driver::cuMemAlloc, driver::cuMemAllocHost, driver::cuMemHostAlloc);
  Wrap<layer>(driver::cuMemAllocManaged,
              [](auto next, CUdeviceptr* address, size_t size, unsigned flags) {
                const CUresult result = next(address, size, flags);
                return kReport(result, address, {0, size, CurrentContext(), true, true});
              });
  Wrap<layer>(driver::cuMemAllocPitch, [](auto next, CUdeviceptr* address, size_t* pitch,
                                          size_t width, size_t rows, unsigned element) {
    const CUresult result = next(address, pitch, width, rows, element);
    const size_t size = (result == CUDA_SUCCESS ? *pitch : width) * rows;
    return kReport(result, address, {0, size, CurrentContext(), true});
  });
  constexpr auto kInPool = [](auto next, auto /*meant*/, auto* address, size_t size, auto... rest) {
    return kReport(next(address, size, rest...), address, {0, size, nullptr, true});
  };
  WrapTwins<layer>(driver::cuMemAllocAsync, driver::cuMemAllocAsync_ptsz, kInPool);
  WrapTwins<layer>(driver::cuMemAllocFromPoolAsync, driver::cuMemAllocFromPoolAsync_ptsz, kInPool);
}

// body(call, uint64_t address, CUstream). The stream is null for a free that is on none.
template <Layer layer, typename Body>
void WrapFrees(Body /*body*/) {
  Wrap<layer>(driver::cuMemFree, [](auto next, CUdeviceptr address) {
    return Body{}([=] { return next(address); }, address, CUstream{});
  });
  Wrap<layer>(driver::cuMemFreeHost, [](auto next, void* address) {
    return Body{}([=] { return next(address); }, Address(address), CUstream{});
  });
  WrapTwins<layer>(driver::cuMemFreeAsync, driver::cuMemFreeAsync_ptsz,
                   [](auto next, auto meant, CUdeviceptr address, CUstream stream) {
                     return Body{}([=] { return next(address, stream); }, address, meant(stream));
                   });
}

}  // namespace mycudart::layers
