// Memory management: batches of copies.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaMemcpySrcAccessOrderAny, CU_MEMCPY_SRC_ACCESS_ORDER_ANY) &&
              Same(cudaMemcpyOperandTypeArray, CU_MEMCPY_OPERAND_TYPE_ARRAY));

MYCUDART_EXPORT cudaError_t cudaMemcpyBatchAsync(void* const* dsts, const void* const* srcs,
                                                 const size_t* sizes, size_t count,
                                                 cudaMemcpyAttributes* attributes,
                                                 size_t* attribute_starts, size_t attribute_count,
                                                 cudaStream_t stream) {
  // The driver's signature lacks the const, but it only reads these.
  return Entry(
      Args(dsts, srcs, sizes, count, attributes, attribute_starts, attribute_count, stream), [=] {
        return driver::cuMemcpyBatchAsync(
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
    return driver::cuMemcpy3DBatchAsync(count, Mirror<CUDA_MEMCPY3D_BATCH_OP>(copies), flags,
                                        stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DBatchAsync_ptsz(size_t count, cudaMemcpy3DBatchOp* copies,
                                                        unsigned long long flags,
                                                        cudaStream_t stream) {
  return cudaMemcpy3DBatchAsync(count, copies, flags, PerThread(stream));
}
