// Memory management: __device__, __constant__ and __managed__ variables.
#include "runtime/copy.h"
#include "runtime/entry.h"
#include "runtime/variable.h"

using namespace mycudart;

namespace {

Status CopyTo(const void* symbol, const void* src, size_t count, size_t offset, cudaMemcpyKind kind,
              Queue queue) {
  if (count == 0) return cudaSuccess;
  void* dst = nullptr;
  RETURN_IF_ERROR(GetCopyDestination(symbol, offset, count, kind, &dst));
  return Copy(dst, src, count, kind, queue);
}

Status CopyFrom(void* dst, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind,
                Queue queue) {
  if (count == 0) return cudaSuccess;
  void* src = nullptr;
  RETURN_IF_ERROR(GetCopySource(symbol, offset, count, kind, &src));
  return Copy(dst, src, count, kind, queue);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return Entry(Args(address, symbol), [=] {
    return address != nullptr ? GetVariableSlice(symbol, 0, 0, address) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return Entry(Args(size, symbol), [=]() -> Status {
    if (size == nullptr) return cudaErrorInvalidValue;
    DeviceRange range;
    RETURN_IF_ERROR(GetVariable(symbol, &range));
    *size = range.size;
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count,
                                               size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(symbol, src, count, offset, kind),
               [=] { return CopyTo(symbol, src, count, offset, kind, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToSymbol_ptds(const void* symbol, const void* src,
                                                    size_t count, size_t offset,
                                                    cudaMemcpyKind kind) {
  return Entry(Args(symbol, src, count, offset, kind),
               [=] { return CopyTo(symbol, src, count, offset, kind, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src,
                                                    size_t count, size_t offset,
                                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return Entry(Args(symbol, src, count, offset, kind, stream),
               [=] { return CopyTo(symbol, src, count, offset, kind, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyToSymbolAsync_ptsz(const void* symbol, const void* src,
                                                         size_t count, size_t offset,
                                                         cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count,
                                                 size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(dst, symbol, count, offset, kind),
               [=] { return CopyFrom(dst, symbol, count, offset, kind, Queue::Legacy()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromSymbol_ptds(void* dst, const void* symbol, size_t count,
                                                      size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(dst, symbol, count, offset, kind),
               [=] { return CopyFrom(dst, symbol, count, offset, kind, Queue::PerThread()); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count,
                                                      size_t offset, cudaMemcpyKind kind,
                                                      cudaStream_t stream) {
  return Entry(Args(dst, symbol, count, offset, kind, stream),
               [=] { return CopyFrom(dst, symbol, count, offset, kind, Queue::Async(stream)); });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyFromSymbolAsync_ptsz(void* dst, const void* symbol,
                                                           size_t count, size_t offset,
                                                           cudaMemcpyKind kind,
                                                           cudaStream_t stream) {
  return cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, PerThread(stream));
}
