#include "runtime/copy.h"

#include "driver/functions.h"
#include "driver/mirror.h"
#include "runtime/variable.h"

namespace mycudart {
namespace {

Status CopyOnHost(void* dst, const void* src, size_t count, Queue queue) {
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = src;
  copy.dstHost = dst;
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = count;
  copy.Height = 1;
  return queue.Submit(driver::cuMemcpy2DUnaligned, driver::cuMemcpy2DUnaligned_ptds,
                      driver::cuMemcpy2DAsync, &copy);
}

Status CheckDirection(cudaMemcpyKind kind, cudaMemcpyKind with_host) {
  const bool allowed =
      kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault;
  return allowed ? cudaSuccess : cudaErrorInvalidMemcpyDirection;
}

}  // namespace

// The kind is passed on, not inferred: a side that it calls device must not be pageable memory.
Status Copy(void* dst, const void* src, size_t count, cudaMemcpyKind kind, Queue queue) {
  if (count == 0) return cudaSuccess;
  switch (kind) {
    case cudaMemcpyHostToHost:
      return CopyOnHost(dst, src, count, queue);
    case cudaMemcpyHostToDevice:
      return queue.Submit(driver::cuMemcpyHtoD, driver::cuMemcpyHtoD_ptds,
                          driver::cuMemcpyHtoDAsync, Address(dst), src, count);
    case cudaMemcpyDeviceToHost:
      return queue.Submit(driver::cuMemcpyDtoH, driver::cuMemcpyDtoH_ptds,
                          driver::cuMemcpyDtoHAsync, dst, Address(src), count);
    case cudaMemcpyDeviceToDevice:
      return queue.Submit(driver::cuMemcpyDtoD, driver::cuMemcpyDtoD_ptds,
                          driver::cuMemcpyDtoDAsync, Address(dst), Address(src), count);
    case cudaMemcpyDefault:
      return queue.Submit(driver::cuMemcpy, driver::cuMemcpy_ptds, driver::cuMemcpyAsync,
                          Address(dst), Address(src), count);
  }
  return cudaErrorInvalidMemcpyDirection;
}

Status GetCopyDestination(const void* symbol, size_t offset, size_t count, cudaMemcpyKind kind,
                          void** dst) {
  RETURN_IF_ERROR(GetVariableSlice(symbol, offset, count, dst));
  return CheckDirection(kind, cudaMemcpyHostToDevice);
}

Status GetCopySource(const void* symbol, size_t offset, size_t count, cudaMemcpyKind kind,
                     void** src) {
  RETURN_IF_ERROR(GetVariableSlice(symbol, offset, count, src));
  return CheckDirection(kind, cudaMemcpyDeviceToHost);
}

}  // namespace mycudart
