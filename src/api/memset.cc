// Memory management: memsets. An empty one succeeds before anything else is checked.
#include "runtime/copy.h"
#include "runtime/entry.h"

using namespace mycudart;

namespace {

Status Set(void* dst, int value, size_t count, Queue queue) {
  if (count == 0) return cudaSuccess;
  return queue.Submit(driver::cuMemsetD8, driver::cuMemsetD8_ptds, driver::cuMemsetD8Async,
                      Address(dst), static_cast<unsigned char>(value), count);
}

Status Set2D(void* dst, size_t pitch, int value, size_t width, size_t height, Queue queue) {
  if (width == 0 || height == 0) return cudaSuccess;
  return queue.Submit(driver::cuMemsetD2D8, driver::cuMemsetD2D8_ptds, driver::cuMemsetD2D8Async,
                      Address(dst), pitch, static_cast<unsigned char>(value), width, height);
}

// The driver has no 3D memset. Slices that follow one another without a gap are one 2D memset.
Status Set3D(cudaPitchedPtr dst, int value, cudaExtent extent, Queue queue) {
  const auto [width, height, depth] = extent;
  if (width == 0 || height == 0 || depth == 0) return cudaSuccess;
  size_t slice = 0;
  size_t total = 0;
  if ((width > dst.pitch && (height > 1 || depth > 1)) || height > dst.ysize ||
      __builtin_mul_overflow(dst.pitch, dst.ysize, &slice) ||
      __builtin_mul_overflow(slice, depth, &total)) {
    return cudaErrorInvalidValue;
  }
  if (height == dst.ysize || depth == 1) {
    return width == dst.pitch ? Set(dst.ptr, value, width * height * depth, queue)
                              : Set2D(dst.ptr, dst.pitch, value, width, height * depth, queue);
  }
  for (size_t z = 0; z < depth; ++z) {
    void* start = Pointer(Address(dst.ptr) + z * slice);
    RETURN_IF_ERROR(Set2D(start, dst.pitch, value, width, height, queue));
  }
  return cudaSuccess;
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaMemset(void* dst, int value, size_t count) {
  return Entry(Args(dst, value, count), [=] { return Set(dst, value, count, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemset_ptds(void* dst, int value, size_t count) {
  return Entry(Args(dst, value, count), [=] { return Set(dst, value, count, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemsetAsync(void* dst, int value, size_t count,
                                            cudaStream_t stream) {
  return Entry(Args(dst, value, count, stream),
               [=] { return Set(dst, value, count, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemsetAsync_ptsz(void* dst, int value, size_t count,
                                                 cudaStream_t stream) {
  return cudaMemsetAsync(dst, value, count, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemset2D(void* dst, size_t pitch, int value, size_t width,
                                         size_t height) {
  return Entry(Args(dst, pitch, value, width, height),
               [=] { return Set2D(dst, pitch, value, width, height, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemset2D_ptds(void* dst, size_t pitch, int value, size_t width,
                                              size_t height) {
  return Entry(Args(dst, pitch, value, width, height),
               [=] { return Set2D(dst, pitch, value, width, height, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemset2DAsync(void* dst, size_t pitch, int value, size_t width,
                                              size_t height, cudaStream_t stream) {
  return Entry(Args(dst, pitch, value, width, height, stream),
               [=] { return Set2D(dst, pitch, value, width, height, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemset2DAsync_ptsz(void* dst, size_t pitch, int value, size_t width,
                                                   size_t height, cudaStream_t stream) {
  return cudaMemset2DAsync(dst, pitch, value, width, height, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemset3D(cudaPitchedPtr dst, int value, cudaExtent extent) {
  return Entry(Args(dst, value, extent),
               [=] { return Set3D(dst, value, extent, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemset3D_ptds(cudaPitchedPtr dst, int value, cudaExtent extent) {
  return Entry(Args(dst, value, extent),
               [=] { return Set3D(dst, value, extent, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemset3DAsync(cudaPitchedPtr dst, int value, cudaExtent extent,
                                              cudaStream_t stream) {
  return Entry(Args(dst, value, extent, stream),
               [=] { return Set3D(dst, value, extent, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemset3DAsync_ptsz(cudaPitchedPtr dst, int value, cudaExtent extent,
                                                   cudaStream_t stream) {
  return cudaMemset3DAsync(dst, value, extent, PerThread(stream));
}
