// Memory management: copies of a run of bytes.
#include "runtime/copy.h"
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaMemcpy(void* dst, const void* src, size_t count,
                                       cudaMemcpyKind kind) {
  return Entry(Args(dst, src, count, kind),
               [=] { return Copy(dst, src, count, kind, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy_ptds(void* dst, const void* src, size_t count,
                                            cudaMemcpyKind kind) {
  return Entry(Args(dst, src, count, kind),
               [=] { return Copy(dst, src, count, kind, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count,
                                            cudaMemcpyKind kind, cudaStream_t stream) {
  return Entry(Args(dst, src, count, kind, stream),
               [=] { return Copy(dst, src, count, kind, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyAsync_ptsz(void* dst, const void* src, size_t count,
                                                 cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyAsync(dst, src, count, kind, PerThread(stream));
}
