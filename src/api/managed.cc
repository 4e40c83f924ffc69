// Memory management: advice about managed memory, and moving it.
#include <bit>

#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaMemAdviseUnsetAccessedBy, CU_MEM_ADVISE_UNSET_ACCESSED_BY) &&
              Same(cudaMemLocationTypeHostNumaCurrent, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) &&
              Same(cudaMemRangeAttributeLastPrefetchLocationId,
                   CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID));

MYCUDART_EXPORT cudaError_t cudaMemAdvise(const void* pointer, size_t count,
                                          cudaMemoryAdvise advice, cudaMemLocation location) {
  return Entry(Args(pointer, count, advice, location), [=] {
    return driver::cuMemAdvise(Address(pointer), count, static_cast<CUmem_advise>(advice),
                               std::bit_cast<CUmemLocation>(location));
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t count,
                                                 cudaMemLocation location, unsigned flags,
                                                 cudaStream_t stream) {
  return Entry(Args(pointer, count, location, flags, stream), [=] {
    return driver::cuMemPrefetchAsync(Address(pointer), count,
                                      std::bit_cast<CUmemLocation>(location), flags, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPrefetchAsync_ptsz(const void* pointer, size_t count,
                                                      cudaMemLocation location, unsigned flags,
                                                      cudaStream_t stream) {
  return cudaMemPrefetchAsync(pointer, count, location, flags, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemRangeGetAttribute(void* data, size_t size,
                                                     cudaMemRangeAttribute attribute,
                                                     const void* pointer, size_t count) {
  return Entry(Args(data, size, attribute, pointer, count), [=] {
    return driver::cuMemRangeGetAttribute(data, size, static_cast<CUmem_range_attribute>(attribute),
                                          Address(pointer), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemRangeGetAttributes(void** data, size_t* sizes,
                                                      cudaMemRangeAttribute* attributes,
                                                      size_t attribute_count, const void* pointer,
                                                      size_t count) {
  return Entry(Args(data, sizes, attributes, attribute_count, pointer, count), [=] {
    return driver::cuMemRangeGetAttributes(data, sizes, Mirror<CUmem_range_attribute>(attributes),
                                           attribute_count, Address(pointer), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer,
                                                     size_t length, unsigned flags) {
  return Entry(Args(stream, pointer, length, flags), [=] {
    return driver::cuStreamAttachMemAsync(stream, Address(pointer), length, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamAttachMemAsync_ptsz(cudaStream_t stream, void* pointer,
                                                          size_t length, unsigned flags) {
  return cudaStreamAttachMemAsync(PerThread(stream), pointer, length, flags);
}
