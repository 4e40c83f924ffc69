// The functions that only CUDA 13 has, or has with other signatures than 12.
#include "runtime/entry.h"

namespace mycudart::driver::for13 {
DRIVER_FUNCTION(cuDeviceGetHostAtomicCapabilities, 13000);
DRIVER_FUNCTION(cuDeviceGetP2PAtomicCapabilities, 13000);
DRIVER_FUNCTION(cuLogsCurrent, 12090);
DRIVER_FUNCTION(cuLogsDumpToFile, 12090);
DRIVER_FUNCTION(cuLogsRegisterCallback, 12090);
DRIVER_FUNCTION(cuLogsUnregisterCallback, 12090);
DRIVER_FUNCTION(cuMemDiscardAndPrefetchBatchAsync, 13000);
DRIVER_FUNCTION(cuMemDiscardBatchAsync, 13000);
DRIVER_FUNCTION(cuMemGetDefaultMemPool, 13000);
DRIVER_FUNCTION(cuMemGetMemPool, 13000);
DRIVER_FUNCTION(cuMemPrefetchBatchAsync, 13000);
DRIVER_FUNCTION(cuMemSetMemPool, 13000);
DRIVER_FUNCTION(cuMemcpy3DBatchAsync, 13000);
DRIVER_FUNCTION(cuMemcpyBatchAsync, 13000);
}  // namespace mycudart::driver::for13

using namespace mycudart;

static_assert(Same(cudaMemcpySrcAccessOrderAny, CU_MEMCPY_SRC_ACCESS_ORDER_ANY) &&
              Same(cudaMemcpyOperandTypeArray, CU_MEMCPY_OPERAND_TYPE_ARRAY) &&
              Same(cudaMemAllocationTypeManaged, CU_MEM_ALLOCATION_TYPE_MANAGED) &&
              Same(cudaAtomicOperationFloatMax, CU_ATOMIC_OPERATION_FLOAT_MAX) &&
              Same(cudaLogLevelWarning, CU_LOG_LEVEL_WARNING));

// Batches of copies.

MYCUDART_EXPORT cudaError_t cudaMemcpyBatchAsync(void* const* dsts, const void* const* srcs,
                                                 const size_t* sizes, size_t count,
                                                 cudaMemcpyAttributes* attributes,
                                                 size_t* attribute_starts, size_t attribute_count,
                                                 cudaStream_t stream) {
  // The driver's signature lacks the const, but it only reads these.
  return Entry(
      Args(dsts, srcs, sizes, count, attributes, attribute_starts, attribute_count, stream), [=] {
        return driver::for13::cuMemcpyBatchAsync(
            const_cast<CUdeviceptr*>(Mirror<CUdeviceptr>(dsts)),
            const_cast<CUdeviceptr*>(Mirror<CUdeviceptr>(srcs)), const_cast<size_t*>(sizes), count,
            Mirror<CUmemcpyAttributes>(attributes), attribute_starts, attribute_count, stream);
      });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyBatchAsync_ptsz(void* const* dsts, const void* const* srcs,
                                                      const size_t* sizes, size_t count,
                                                      cudaMemcpyAttributes* attributes,
                                                      size_t* attribute_starts,
                                                      size_t attribute_count, cudaStream_t stream) {
  return cudaMemcpyBatchAsync(dsts, srcs, sizes, count, attributes, attribute_starts,
                              attribute_count, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copies,
                                                   unsigned long long flags, cudaStream_t stream) {
  return Entry(Args(count, copies, flags, stream), [=] {
    return driver::for13::cuMemcpy3DBatchAsync(count, Mirror<CUDA_MEMCPY3D_BATCH_OP>(copies), flags,
                                               stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DBatchAsync_ptsz(size_t count, cudaMemcpy3DBatchOp* copies,
                                                        unsigned long long flags,
                                                        cudaStream_t stream) {
  return cudaMemcpy3DBatchAsync(count, copies, flags, PerThread(stream));
}

// Batches of moves of managed memory.

MYCUDART_EXPORT cudaError_t cudaMemPrefetchBatchAsync(
    void** pointers, size_t* sizes, size_t count, cudaMemLocation* locations,
    size_t* location_starts, size_t location_count, unsigned long long flags, cudaStream_t stream) {
  return Entry(
      Args(pointers, sizes, count, locations, location_starts, location_count, flags, stream), [=] {
        return driver::for13::cuMemPrefetchBatchAsync(
            Mirror<CUdeviceptr>(pointers), sizes, count, Mirror<CUmemLocation>(locations),
            location_starts, location_count, flags, stream);
      });
}

MYCUDART_EXPORT cudaError_t cudaMemPrefetchBatchAsync_ptsz(
    void** pointers, size_t* sizes, size_t count, cudaMemLocation* locations,
    size_t* location_starts, size_t location_count, unsigned long long flags, cudaStream_t stream) {
  return cudaMemPrefetchBatchAsync(pointers, sizes, count, locations, location_starts,
                                   location_count, flags, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemDiscardBatchAsync(void** pointers, size_t* sizes, size_t count,
                                                     unsigned long long flags,
                                                     cudaStream_t stream) {
  return Entry(Args(pointers, sizes, count, flags, stream), [=] {
    return driver::for13::cuMemDiscardBatchAsync(Mirror<CUdeviceptr>(pointers), sizes, count, flags,
                                                 stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemDiscardBatchAsync_ptsz(void** pointers, size_t* sizes,
                                                          size_t count, unsigned long long flags,
                                                          cudaStream_t stream) {
  return cudaMemDiscardBatchAsync(pointers, sizes, count, flags, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemDiscardAndPrefetchBatchAsync(
    void** pointers, size_t* sizes, size_t count, cudaMemLocation* locations,
    size_t* location_starts, size_t location_count, unsigned long long flags, cudaStream_t stream) {
  return Entry(
      Args(pointers, sizes, count, locations, location_starts, location_count, flags, stream), [=] {
        return driver::for13::cuMemDiscardAndPrefetchBatchAsync(
            Mirror<CUdeviceptr>(pointers), sizes, count, Mirror<CUmemLocation>(locations),
            location_starts, location_count, flags, stream);
      });
}

MYCUDART_EXPORT cudaError_t cudaMemDiscardAndPrefetchBatchAsync_ptsz(
    void** pointers, size_t* sizes, size_t count, cudaMemLocation* locations,
    size_t* location_starts, size_t location_count, unsigned long long flags, cudaStream_t stream) {
  return cudaMemDiscardAndPrefetchBatchAsync(pointers, sizes, count, locations, location_starts,
                                             location_count, flags, PerThread(stream));
}

// Pools by location.

MYCUDART_EXPORT cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                                     cudaMemAllocationType type) {
  return Entry<Needs::kDriver>(Args(pool, location, type), [=] {
    return driver::for13::cuMemGetDefaultMemPool(pool, Mirror<CUmemLocation>(location),
                                                 static_cast<CUmemAllocationType>(type));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                              cudaMemAllocationType type) {
  return Entry<Needs::kDriver>(Args(pool, location, type), [=] {
    return driver::for13::cuMemGetMemPool(pool, Mirror<CUmemLocation>(location),
                                          static_cast<CUmemAllocationType>(type));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type,
                                              cudaMemPool_t pool) {
  return Entry<Needs::kDriver>(Args(location, type, pool), [=] {
    return driver::for13::cuMemSetMemPool(Mirror<CUmemLocation>(location),
                                          static_cast<CUmemAllocationType>(type), pool);
  });
}

// Atomic operations across a link.

MYCUDART_EXPORT cudaError_t
cudaDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const cudaAtomicOperation* operations,
                                   unsigned count, int src, int dst) {
  return Entry<Needs::kDriver>(Args(capabilities, operations, count, src, dst), [=] {
    return driver::for13::cuDeviceGetP2PAtomicCapabilities(
        capabilities, Mirror<CUatomicOperation>(operations), count, src, dst);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetHostAtomicCapabilities(
    unsigned* capabilities, const cudaAtomicOperation* operations, unsigned count, int device) {
  return Entry<Needs::kDriver>(Args(capabilities, operations, count, device), [=] {
    return driver::for13::cuDeviceGetHostAtomicCapabilities(
        capabilities, Mirror<CUatomicOperation>(operations), count, device);
  });
}

// The driver's error log.

MYCUDART_EXPORT cudaError_t cudaLogsRegisterCallback(cudaLogsCallback_t callback, void* data,
                                                     cudaLogsCallbackHandle* handle) {
  return Entry<Needs::kDriver>(Args(callback, data, handle), [=] {
    return driver::for13::cuLogsRegisterCallback(reinterpret_cast<CUlogsCallback>(callback), data,
                                                 handle);
  });
}

MYCUDART_EXPORT cudaError_t cudaLogsUnregisterCallback(cudaLogsCallbackHandle handle) {
  return Entry<Needs::kDriver>(Args(handle),
                               [=] { return driver::for13::cuLogsUnregisterCallback(handle); });
}

MYCUDART_EXPORT cudaError_t cudaLogsCurrent(cudaLogIterator* iterator, unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, flags),
                               [=] { return driver::for13::cuLogsCurrent(iterator, flags); });
}

MYCUDART_EXPORT cudaError_t cudaLogsDumpToFile(cudaLogIterator* iterator, const char* path,
                                               unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, path, flags), [=] {
    return driver::for13::cuLogsDumpToFile(iterator, path, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaLogsDumpToMemory(cudaLogIterator* iterator, char* buffer,
                                                 size_t* size, unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, buffer, size, flags), [=] {
    return driver::cuLogsDumpToMemory(iterator, buffer, size, flags);
  });
}

// See crt/undeclared.cc.
MYCUDART_EXPORT cudaError_t __cudaGetProcAddress() { return RefuseUndocumented(); }
