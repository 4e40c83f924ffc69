// The functions that only CUDA 12 has, and those whose names 13 has given to their successors.

#include <vector>

#include "driver/contexts.h"
#include "runtime/device.h"
#include "runtime/entry.h"
#include "runtime/kernel.h"

// Here the plain names are 12's own again.
#undef cudaEventElapsedTime
#undef cudaGetDeviceProperties
#undef cudaGraphAddDependencies
#undef cudaGraphAddNode
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#undef cudaGraphRemoveDependencies
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cudaMemPrefetchAsync_ptsz
#undef cudaSignalExternalSemaphoresAsync
#undef cudaSignalExternalSemaphoresAsync_ptsz
#undef cudaStreamGetCaptureInfo
#undef cudaStreamGetCaptureInfo_ptsz
#undef cudaStreamUpdateCaptureDependencies
#undef cudaStreamUpdateCaptureDependencies_ptsz
#undef cudaWaitExternalSemaphoresAsync
#undef cudaWaitExternalSemaphoresAsync_ptsz

namespace mycudart::driver::for12 {
DRIVER_FUNCTION(cuEventElapsedTime, 2000);
DRIVER_FUNCTION(cuLaunchCooperativeKernelMultiDevice, 9000);
DRIVER_FUNCTION(cuMemAdvise, 8000);
DRIVER_FUNCTION(cuMemPrefetchAsync, 8000);
DRIVER_FUNCTION(cuMemcpy3DBatchAsync, 12080);
DRIVER_FUNCTION(cuMemcpyBatchAsync, 12080);
}  // namespace mycudart::driver::for12

using namespace mycudart;

namespace {

// The semaphores' parameters before CUDA 11.2, which have no reserved words.
template <typename Now, typename Old>
cudaError_t WithSemaphores(auto call, const cudaExternalSemaphore_t* semaphores, const Old* old,
                           unsigned count, cudaStream_t stream) try {
  if (old == nullptr) return call(semaphores, nullptr, count, stream);
  std::vector<Now> now(count);
  for (size_t i = 0; i < now.size(); ++i) {
    static_assert(offsetof(Now, params.keyedMutex) == offsetof(Old, params.keyedMutex));
    std::memcpy(&now[i].params, &old[i].params, offsetof(Now, params.reserved));
    now[i].flags = old[i].flags;
  }
  return call(semaphores, now.data(), count, stream);
} catch (const std::exception& exception) {
  return RecordError(internal::ToError(exception));
}

// Each launch needs the kernel's function in the context of its stream.
Status ToDriver(const cudaLaunchParams& launch, CUDA_LAUNCH_PARAMS* result) {
  CUkernel kernel = nullptr;
  CUcontext context = nullptr;
  CUfunction function = nullptr;
  RETURN_IF_ERROR(GetStreamContext(launch.stream, &context));
  const auto load = [&]() -> Status {
    RETURN_IF_ERROR(GetLibraryKernel(launch.func, &kernel));
    return driver::cuKernelGetFunction(&function, kernel);
  };
  RETURN_IF_ERROR(InContext(context, load));
  const auto& [func, grid, block, arguments, shared_bytes, stream] = launch;
  *result = {function, grid.x,   grid.y,  grid.z,
             block.x,  block.y,  block.z, static_cast<unsigned>(shared_bytes),
             stream,   arguments};
  return cudaSuccess;
}

}  // namespace

// Old names for the calls on a device.

MYCUDART_EXPORT cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

MYCUDART_EXPORT cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

MYCUDART_EXPORT cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) {
  return cudaDeviceSetLimit(limit, value);
}

MYCUDART_EXPORT cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit limit) {
  return cudaDeviceGetLimit(value, limit);
}

MYCUDART_EXPORT cudaError_t cudaThreadSetCacheConfig(cudaFuncCache config) {
  return cudaDeviceSetCacheConfig(config);
}

MYCUDART_EXPORT cudaError_t cudaThreadGetCacheConfig(cudaFuncCache* config) {
  return cudaDeviceGetCacheConfig(config);
}

// Every GPU has doubles, so these two have nothing to convert.

MYCUDART_EXPORT cudaError_t cudaSetDoubleForDevice(double* value) {
  return Entry(Args(value), [] { return cudaSuccess; });
}

MYCUDART_EXPORT cudaError_t cudaSetDoubleForHost(double* value) {
  return Entry(Args(value), [] { return cudaSuccess; });
}

// Its callers have CUDA 11's struct, which ends earlier.
MYCUDART_EXPORT cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  cudaDeviceProp whole{};
  const cudaError_t error =
      cudaGetDeviceProperties_v2(properties != nullptr ? &whole : nullptr, device);
  if (error == cudaSuccess && properties != nullptr)
    std::memcpy(properties, &whole, offsetof(cudaDeviceProp, hostRegisterSupported));
  return error;
}

MYCUDART_EXPORT cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start,
                                                 cudaEvent_t end) {
  return Entry(Args(milliseconds, start, end), [=] {
    return milliseconds != nullptr ? driver::for12::cuEventElapsedTime(milliseconds, start, end)
                                   : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaLaunchCooperativeKernelMultiDevice(cudaLaunchParams* launches,
                                                                   unsigned count, unsigned flags) {
  return Entry(Args(launches, count, flags), [=]() -> Status {
    if (launches == nullptr || count == 0 || count > static_cast<unsigned>(DeviceCount()))
      return cudaErrorInvalidValue;
    std::vector<CUDA_LAUNCH_PARAMS> converted(count);
    for (unsigned i = 0; i < count; ++i) RETURN_IF_ERROR(ToDriver(launches[i], &converted[i]));
    return driver::for12::cuLaunchCooperativeKernelMultiDevice(converted.data(), count, flags);
  });
}

// Graphs and captures, without the data of edges.

MYCUDART_EXPORT cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* after, size_t count,
                                             cudaGraphNodeParams* parameters) {
  return cudaGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

MYCUDART_EXPORT cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                     const cudaGraphNode_t* to, size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph,
                                                        const cudaGraphNode_t* from,
                                                        const cudaGraphNode_t* to, size_t count) {
  return cudaGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from,
                                              cudaGraphNode_t* to, size_t* count) {
  return cudaGraphGetEdges_v2(graph, from, to, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                                         cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node,
                                                           cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                                     cudaStreamCaptureStatus* status,
                                                     unsigned long long* id) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo_ptsz(cudaStream_t stream,
                                                          cudaStreamCaptureStatus* status,
                                                          unsigned long long* id) {
  return cudaStreamGetCaptureInfo(PerThread(stream), status, id);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream,
                                                        cudaStreamCaptureStatus* status,
                                                        unsigned long long* id, cudaGraph_t* graph,
                                                        const cudaGraphNode_t** after,
                                                        size_t* count) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, after, nullptr, count);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2_ptsz(
    cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
    cudaGraph_t* graph, const cudaGraphNode_t** after, size_t* count) {
  return cudaStreamGetCaptureInfo_v2(PerThread(stream), status, id, graph, after, count);
}

MYCUDART_EXPORT cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                                cudaGraphNode_t* after,
                                                                size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2(stream, after, nullptr, count, flags);
}

MYCUDART_EXPORT cudaError_t cudaStreamUpdateCaptureDependencies_ptsz(cudaStream_t stream,
                                                                     cudaGraphNode_t* after,
                                                                     size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(PerThread(stream), after, count, flags);
}

// Managed memory, with a device in place of a location.

MYCUDART_EXPORT cudaError_t cudaMemAdvise(const void* pointer, size_t count,
                                          cudaMemoryAdvise advice, int device) {
  return Entry(Args(pointer, count, advice, device), [=] {
    return driver::for12::cuMemAdvise(Address(pointer), count, static_cast<CUmem_advise>(advice),
                                      device);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t count, int device,
                                                 cudaStream_t stream) {
  return Entry(Args(pointer, count, device, stream), [=] {
    return driver::for12::cuMemPrefetchAsync(Address(pointer), count, device, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemPrefetchAsync_ptsz(const void* pointer, size_t count, int device,
                                                      cudaStream_t stream) {
  return cudaMemPrefetchAsync(pointer, count, device, PerThread(stream));
}

// Batches of copies, which also tell which copy failed.

MYCUDART_EXPORT cudaError_t cudaMemcpyBatchAsync(void** dsts, void** srcs, size_t* sizes,
                                                 size_t count, cudaMemcpyAttributes* attributes,
                                                 size_t* attribute_starts, size_t attribute_count,
                                                 size_t* failed, cudaStream_t stream) {
  return Entry(
      Args(dsts, srcs, sizes, count, attributes, attribute_starts, attribute_count, failed, stream),
      [=] {
        return driver::for12::cuMemcpyBatchAsync(Mirror<CUdeviceptr>(dsts),
                                                 Mirror<CUdeviceptr>(srcs), sizes, count,
                                                 Mirror<CUmemcpyAttributes>(attributes),
                                                 attribute_starts, attribute_count, failed, stream);
      });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyBatchAsync_ptsz(
    void** dsts, void** srcs, size_t* sizes, size_t count, cudaMemcpyAttributes* attributes,
    size_t* attribute_starts, size_t attribute_count, size_t* failed, cudaStream_t stream) {
  return cudaMemcpyBatchAsync(dsts, srcs, sizes, count, attributes, attribute_starts,
                              attribute_count, failed, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copies,
                                                   size_t* failed, unsigned long long flags,
                                                   cudaStream_t stream) {
  return Entry(Args(count, copies, failed, flags, stream), [=] {
    return driver::for12::cuMemcpy3DBatchAsync(count, Mirror<CUDA_MEMCPY3D_BATCH_OP>(copies),
                                               failed, flags, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DBatchAsync_ptsz(size_t count, cudaMemcpy3DBatchOp* copies,
                                                        size_t* failed, unsigned long long flags,
                                                        cudaStream_t stream) {
  return cudaMemcpy3DBatchAsync(count, copies, failed, flags, PerThread(stream));
}

// Semaphores.

MYCUDART_EXPORT cudaError_t cudaSignalExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreSignalParams_v1* signals,
    unsigned count, cudaStream_t stream) {
  return WithSemaphores<cudaExternalSemaphoreSignalParams>(cudaSignalExternalSemaphoresAsync_v2,
                                                           semaphores, signals, count, stream);
}

MYCUDART_EXPORT cudaError_t cudaSignalExternalSemaphoresAsync_ptsz(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreSignalParams_v1* signals,
    unsigned count, cudaStream_t stream) {
  return cudaSignalExternalSemaphoresAsync(semaphores, signals, count, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaWaitExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreWaitParams_v1* waits,
    unsigned count, cudaStream_t stream) {
  return WithSemaphores<cudaExternalSemaphoreWaitParams>(cudaWaitExternalSemaphoresAsync_v2,
                                                         semaphores, waits, count, stream);
}

MYCUDART_EXPORT cudaError_t cudaWaitExternalSemaphoresAsync_ptsz(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreWaitParams_v1* waits,
    unsigned count, cudaStream_t stream) {
  return cudaWaitExternalSemaphoresAsync(semaphores, waits, count, PerThread(stream));
}
