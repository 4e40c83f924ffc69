// The stream-ordered allocator and its pools. A cudaMemPool_t is the driver's CUmemoryPool.
#include "runtime/entry.h"
#include "runtime/kernel.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaMemPoolAttrUsedMemHigh, CU_MEMPOOL_ATTR_USED_MEM_HIGH) &&
              Same(cudaMemHandleTypeFabric, CU_MEM_HANDLE_TYPE_FABRIC) &&
              Same(cudaMemAllocationTypePinned, CU_MEM_ALLOCATION_TYPE_PINNED) &&
              Same(cudaMemAccessFlagsProtReadWrite, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));

// Any other stream knows its context, and a thread that uses only such streams gets none.
Status EnsureContextFor(cudaStream_t stream) {
  return IsDefaultStream(stream) ? EnsureContext() : cudaSuccess;
}

Status Allocate(void** pointer, cudaStream_t stream, const auto& allocate) {
  if (pointer == nullptr) return cudaErrorInvalidValue;
  *pointer = nullptr;
  RETURN_IF_ERROR(EnsureContextFor(stream));
  return allocate(Mirror<CUdeviceptr>(pointer));
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  return Entry<Needs::kDriver>(Args(pointer, size, stream), [=] {
    return Allocate(pointer, stream,
                    [=](CUdeviceptr* out) { return driver::cuMemAllocAsync(out, size, stream); });
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocAsync_ptsz(void** pointer, size_t size, cudaStream_t stream) {
  return cudaMallocAsync(pointer, size, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool,
                                                    cudaStream_t stream) {
  return Entry<Needs::kDriver>(Args(pointer, size, pool, stream), [=] {
    return Allocate(pointer, stream, [=](CUdeviceptr* out) {
      return driver::cuMemAllocFromPoolAsync(out, size, pool, stream);
    });
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocFromPoolAsync_ptsz(void** pointer, size_t size,
                                                         cudaMemPool_t pool, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(pointer, size, pool, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return Entry<Needs::kDriver>(Args(pointer, stream), [=]() -> Status {
    RETURN_IF_ERROR(EnsureContextFor(stream));
    return driver::cuMemFreeAsync(Address(pointer), stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaFreeAsync_ptsz(void* pointer, cudaStream_t stream) {
  return cudaFreeAsync(pointer, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool,
                                              const cudaMemPoolProps* properties) {
  return Entry<Needs::kDriver>(Args(pool, properties), [=] {
    return driver::cuMemPoolCreate(pool, Mirror<CUmemPoolProps>(properties));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return Entry<Needs::kDriver>(Args(pool), [=] { return driver::cuMemPoolDestroy(pool); });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes_to_keep) {
  return Entry<Needs::kDriver>(Args(pool, bytes_to_keep),
                               [=] { return driver::cuMemPoolTrimTo(pool, bytes_to_keep); });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute,
                                                    void* value) {
  return Entry<Needs::kDriver>(Args(pool, attribute, value), [=] {
    return driver::cuMemPoolSetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute,
                                                    void* value) {
  return Entry<Needs::kDriver>(Args(pool, attribute, value), [=] {
    return driver::cuMemPoolGetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool,
                                                 const cudaMemAccessDesc* access, size_t count) {
  return Entry<Needs::kDriver>(Args(pool, access, count), [=] {
    return count != 0 ? driver::cuMemPoolSetAccess(pool, Mirror<CUmemAccessDesc>(access), count)
                      : cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                                 cudaMemLocation* location) {
  return Entry<Needs::kDriver>(Args(flags, pool, location), [=] {
    return driver::cuMemPoolGetAccess(Mirror<CUmemAccess_flags>(flags), pool,
                                      Mirror<CUmemLocation>(location));
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return Entry<Needs::kDriver>(Args(pool, device),
                               [=] { return driver::cuDeviceGetDefaultMemPool(pool, device); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return Entry<Needs::kDriver>(Args(pool, device),
                               [=] { return driver::cuDeviceGetMemPool(pool, device); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return Entry<Needs::kDriver>(Args(device, pool),
                               [=] { return driver::cuDeviceSetMemPool(device, pool); });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolExportToShareableHandle(void* handle, cudaMemPool_t pool,
                                                               cudaMemAllocationHandleType type,
                                                               unsigned flags) {
  return Entry<Needs::kDriver>(Args(handle, pool, type, flags), [=] {
    return driver::cuMemPoolExportToShareableHandle(
        handle, pool, static_cast<CUmemAllocationHandleType>(type), flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* handle,
                                                                 cudaMemAllocationHandleType type,
                                                                 unsigned flags) {
  return Entry<Needs::kDriver>(Args(pool, handle, type, flags), [=] {
    return driver::cuMemPoolImportFromShareableHandle(
        pool, handle, static_cast<CUmemAllocationHandleType>(type), flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data,
                                                     void* pointer) {
  return Entry<Needs::kDriver>(Args(data, pointer), [=] {
    return driver::cuMemPoolExportPointer(Mirror<CUmemPoolPtrExportData>(data), Address(pointer));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool,
                                                     cudaMemPoolPtrExportData* data) {
  return Entry<Needs::kDriver>(Args(pointer, pool, data), [=] {
    return driver::cuMemPoolImportPointer(Mirror<CUdeviceptr>(pointer), pool,
                                          Mirror<CUmemPoolPtrExportData>(data));
  });
}
