// Memory management: 2D and 3D copies, and copies to and from arrays.
#include "runtime/entry.h"
#include "runtime/shaped_copy.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaMemcpy2D(void* dst, size_t dst_pitch, const void* src,
                                         size_t src_pitch, size_t width, size_t height,
                                         cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_pitch, src, src_pitch, width, height, kind), [=] {
    return Copy2D(Plane::At(dst, dst_pitch), Plane::At(src, src_pitch), width, height, kind,
                  Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2D_ptds(void* dst, size_t dst_pitch, const void* src,
                                              size_t src_pitch, size_t width, size_t height,
                                              cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_pitch, src, src_pitch, width, height, kind), [=] {
    return Copy2D(Plane::At(dst, dst_pitch), Plane::At(src, src_pitch), width, height, kind,
                  Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DAsync(void* dst, size_t dst_pitch, const void* src,
                                              size_t src_pitch, size_t width, size_t height,
                                              cudaMemcpyKind kind, cudaStream_t stream) {
  return Entry(Args(dst, dst_pitch, src, src_pitch, width, height, kind, stream), [=] {
    return Copy2D(Plane::At(dst, dst_pitch), Plane::At(src, src_pitch), width, height, kind,
                  Queue::Async(stream));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DAsync_ptsz(void* dst, size_t dst_pitch, const void* src,
                                                   size_t src_pitch, size_t width, size_t height,
                                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(dst, dst_pitch, src, src_pitch, width, height, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t x, size_t y,
                                                const void* src, size_t pitch, size_t width,
                                                size_t height, cudaMemcpyKind kind) {
  return Entry(Args(dst, x, y, src, pitch, width, height, kind), [=] {
    return Copy2D(Plane::In(dst, x, y), Plane::At(src, pitch), width, height, kind,
                  Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DToArray_ptds(cudaArray_t dst, size_t x, size_t y,
                                                     const void* src, size_t pitch, size_t width,
                                                     size_t height, cudaMemcpyKind kind) {
  return Entry(Args(dst, x, y, src, pitch, width, height, kind), [=] {
    return Copy2D(Plane::In(dst, x, y), Plane::At(src, pitch), width, height, kind,
                  Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t x, size_t y,
                                                     const void* src, size_t pitch, size_t width,
                                                     size_t height, cudaMemcpyKind kind,
                                                     cudaStream_t stream) {
  return Entry(Args(dst, x, y, src, pitch, width, height, kind, stream), [=] {
    return Copy2D(Plane::In(dst, x, y), Plane::At(src, pitch), width, height, kind,
                  Queue::Async(stream));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DToArrayAsync_ptsz(cudaArray_t dst, size_t x, size_t y,
                                                          const void* src, size_t pitch,
                                                          size_t width, size_t height,
                                                          cudaMemcpyKind kind,
                                                          cudaStream_t stream) {
  return cudaMemcpy2DToArrayAsync(dst, x, y, src, pitch, width, height, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DFromArray(void* dst, size_t pitch, cudaArray_const_t src,
                                                  size_t x, size_t y, size_t width, size_t height,
                                                  cudaMemcpyKind kind) {
  return Entry(Args(dst, pitch, src, x, y, width, height, kind), [=] {
    return Copy2D(Plane::At(dst, pitch), Plane::In(src, x, y), width, height, kind,
                  Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DFromArray_ptds(void* dst, size_t pitch,
                                                       cudaArray_const_t src, size_t x, size_t y,
                                                       size_t width, size_t height,
                                                       cudaMemcpyKind kind) {
  return Entry(Args(dst, pitch, src, x, y, width, height, kind), [=] {
    return Copy2D(Plane::At(dst, pitch), Plane::In(src, x, y), width, height, kind,
                  Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DFromArrayAsync(void* dst, size_t pitch,
                                                       cudaArray_const_t src, size_t x, size_t y,
                                                       size_t width, size_t height,
                                                       cudaMemcpyKind kind, cudaStream_t stream) {
  return Entry(Args(dst, pitch, src, x, y, width, height, kind, stream), [=] {
    return Copy2D(Plane::At(dst, pitch), Plane::In(src, x, y), width, height, kind,
                  Queue::Async(stream));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DFromArrayAsync_ptsz(void* dst, size_t pitch,
                                                            cudaArray_const_t src, size_t x,
                                                            size_t y, size_t width, size_t height,
                                                            cudaMemcpyKind kind,
                                                            cudaStream_t stream) {
  return cudaMemcpy2DFromArrayAsync(dst, pitch, src, x, y, width, height, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                                     cudaArray_const_t src, size_t src_x,
                                                     size_t src_y, size_t width, size_t height,
                                                     cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_x, dst_y, src, src_x, src_y, width, height, kind), [=] {
    return Copy2D(Plane::In(dst, dst_x, dst_y), Plane::In(src, src_x, src_y), width, height, kind,
                  Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy2DArrayToArray_ptds(cudaArray_t dst, size_t dst_x,
                                                          size_t dst_y, cudaArray_const_t src,
                                                          size_t src_x, size_t src_y, size_t width,
                                                          size_t height, cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_x, dst_y, src, src_x, src_y, width, height, kind), [=] {
    return Copy2D(Plane::In(dst, dst_x, dst_y), Plane::In(src, src_x, src_y), width, height, kind,
                  Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return Entry(Args(copy), [=] { return Copy3D(copy, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3D_ptds(const cudaMemcpy3DParms* copy) {
  return Entry(Args(copy), [=] { return Copy3D(copy, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return Entry(Args(copy, stream), [=] { return Copy3D(copy, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DAsync_ptsz(const cudaMemcpy3DParms* copy,
                                                   cudaStream_t stream) {
  return cudaMemcpy3DAsync(copy, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return Entry(Args(copy), [=] { return Copy3DPeer(copy, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DPeer_ptds(const cudaMemcpy3DPeerParms* copy) {
  return Entry(Args(copy), [=] { return Copy3DPeer(copy, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy,
                                                  cudaStream_t stream) {
  return Entry(Args(copy, stream), [=] { return Copy3DPeer(copy, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DPeerAsync_ptsz(const cudaMemcpy3DPeerParms* copy,
                                                       cudaStream_t stream) {
  return cudaMemcpy3DPeerAsync(copy, PerThread(stream));
}

// The deprecated copies, which treat an array as one run of bytes.

MYCUDART_EXPORT cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t x, size_t y, const void* src,
                                              size_t count, cudaMemcpyKind kind) {
  return Entry(Args(dst, x, y, src, count, kind), [=] {
    return CopyAcrossRows(Plane::In(dst, x, y), Plane::At(src, 0), count, kind, Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToArray_ptds(cudaArray_t dst, size_t x, size_t y,
                                                   const void* src, size_t count,
                                                   cudaMemcpyKind kind) {
  return Entry(Args(dst, x, y, src, count, kind), [=] {
    return CopyAcrossRows(Plane::In(dst, x, y), Plane::At(src, 0), count, kind, Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t x, size_t y,
                                                   const void* src, size_t count,
                                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return Entry(Args(dst, x, y, src, count, kind, stream), [=] {
    return CopyAcrossRows(Plane::In(dst, x, y), Plane::At(src, 0), count, kind,
                          Queue::Async(stream));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToArrayAsync_ptsz(cudaArray_t dst, size_t x, size_t y,
                                                        const void* src, size_t count,
                                                        cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyToArrayAsync(dst, x, y, src, count, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromArray(void* dst, cudaArray_const_t src, size_t x,
                                                size_t y, size_t count, cudaMemcpyKind kind) {
  return Entry(Args(dst, src, x, y, count, kind), [=] {
    return CopyAcrossRows(Plane::At(dst, 0), Plane::In(src, x, y), count, kind, Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromArray_ptds(void* dst, cudaArray_const_t src, size_t x,
                                                     size_t y, size_t count, cudaMemcpyKind kind) {
  return Entry(Args(dst, src, x, y, count, kind), [=] {
    return CopyAcrossRows(Plane::At(dst, 0), Plane::In(src, x, y), count, kind, Queue::PerThread());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromArrayAsync(void* dst, cudaArray_const_t src, size_t x,
                                                     size_t y, size_t count, cudaMemcpyKind kind,
                                                     cudaStream_t stream) {
  return Entry(Args(dst, src, x, y, count, kind, stream), [=] {
    return CopyAcrossRows(Plane::At(dst, 0), Plane::In(src, x, y), count, kind,
                          Queue::Async(stream));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromArrayAsync_ptsz(void* dst, cudaArray_const_t src,
                                                          size_t x, size_t y, size_t count,
                                                          cudaMemcpyKind kind,
                                                          cudaStream_t stream) {
  return cudaMemcpyFromArrayAsync(dst, src, x, y, count, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                                   cudaArray_const_t src, size_t src_x,
                                                   size_t src_y, size_t count,
                                                   cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_x, dst_y, src, src_x, src_y, count, kind), [=] {
    return CopyAcrossRows(Plane::In(dst, dst_x, dst_y), Plane::In(src, src_x, src_y), count, kind,
                          Queue::Legacy());
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyArrayToArray_ptds(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                                        cudaArray_const_t src, size_t src_x,
                                                        size_t src_y, size_t count,
                                                        cudaMemcpyKind kind) {
  return Entry(Args(dst, dst_x, dst_y, src, src_x, src_y, count, kind), [=] {
    return CopyAcrossRows(Plane::In(dst, dst_x, dst_y), Plane::In(src, src_x, src_y), count, kind,
                          Queue::PerThread());
  });
}
