// Memory and semaphores of other APIs, such as Vulkan, and the graph nodes for those semaphores.
#include "runtime/array.h"
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaExternalMemoryHandleTypeNvSciBuf, CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF) &&
              Same(cudaExternalSemaphoreHandleTypeTimelineSemaphoreWin32,
                   CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32));
static_assert(sizeof(cudaExternalSemaphoreSignalParams) ==
                  sizeof(CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS) &&
              sizeof(cudaExternalSemaphoreWaitParams) ==
                  sizeof(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS));

MYCUDART_EXPORT cudaError_t cudaImportExternalMemory(cudaExternalMemory_t* memory,
                                                     const cudaExternalMemoryHandleDesc* handle) {
  return Entry(Args(memory, handle), [=]() -> Status {
    if (handle == nullptr) return cudaErrorInvalidValue;
    const auto converted = WithoutReserved<CUDA_EXTERNAL_MEMORY_HANDLE_DESC>(*handle);
    return driver::cuImportExternalMemory(Mirror<CUexternalMemory>(memory), &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaExternalMemoryGetMappedBuffer(
    void** pointer, cudaExternalMemory_t memory, const cudaExternalMemoryBufferDesc* buffer) {
  return Entry(Args(pointer, memory, buffer), [=]() -> Status {
    if (buffer == nullptr) return cudaErrorInvalidValue;
    const auto converted = WithoutReserved<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>(*buffer);
    return driver::cuExternalMemoryGetMappedBuffer(
        Mirror<CUdeviceptr>(pointer), reinterpret_cast<CUexternalMemory>(memory), &converted);
  });
}

MYCUDART_EXPORT cudaError_t
cudaExternalMemoryGetMappedMipmappedArray(cudaMipmappedArray_t* mipmap, cudaExternalMemory_t memory,
                                          const cudaExternalMemoryMipmappedArrayDesc* layout) {
  return Entry(Args(mipmap, memory, layout), [=]() -> Status {
    if (layout == nullptr) return cudaErrorInvalidValue;
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC converted{};
    converted.offset = layout->offset;
    converted.numLevels = layout->numLevels;
    RETURN_IF_ERROR(
        DescribeArray(&layout->formatDesc, layout->extent, layout->flags, &converted.arrayDesc));
    return driver::cuExternalMemoryGetMappedMipmappedArray(
        Mirror<CUmipmappedArray>(mipmap), reinterpret_cast<CUexternalMemory>(memory), &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory) {
  return Entry(Args(memory), [=] {
    return driver::cuDestroyExternalMemory(reinterpret_cast<CUexternalMemory>(memory));
  });
}

MYCUDART_EXPORT cudaError_t cudaImportExternalSemaphore(
    cudaExternalSemaphore_t* semaphore, const cudaExternalSemaphoreHandleDesc* handle) {
  return Entry(Args(semaphore, handle), [=]() -> Status {
    if (handle == nullptr) return cudaErrorInvalidValue;
    const auto converted = WithoutReserved<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC>(*handle);
    return driver::cuImportExternalSemaphore(Mirror<CUexternalSemaphore>(semaphore), &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaSignalExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreSignalParams* signals,
    unsigned count, cudaStream_t stream) {
  return Entry(Args(semaphores, signals, count, stream), [=] {
    return driver::cuSignalExternalSemaphoresAsync(
        Mirror<CUexternalSemaphore>(semaphores),
        Mirror<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>(signals), count, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaSignalExternalSemaphoresAsync_ptsz(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreSignalParams* signals,
    unsigned count, cudaStream_t stream) {
  return cudaSignalExternalSemaphoresAsync(semaphores, signals, count, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaWaitExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreWaitParams* waits,
    unsigned count, cudaStream_t stream) {
  return Entry(Args(semaphores, waits, count, stream), [=] {
    return driver::cuWaitExternalSemaphoresAsync(Mirror<CUexternalSemaphore>(semaphores),
                                                 Mirror<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>(waits),
                                                 count, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaWaitExternalSemaphoresAsync_ptsz(
    const cudaExternalSemaphore_t* semaphores, const cudaExternalSemaphoreWaitParams* waits,
    unsigned count, cudaStream_t stream) {
  return cudaWaitExternalSemaphoresAsync(semaphores, waits, count, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaDestroyExternalSemaphore(cudaExternalSemaphore_t semaphore) {
  return Entry(Args(semaphore), [=] {
    return driver::cuDestroyExternalSemaphore(reinterpret_cast<CUexternalSemaphore>(semaphore));
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetNvSciSyncAttributes(void* attributes, int device,
                                                             int flags) {
  return Entry<Needs::kDriver>(Args(attributes, device, flags), [=] {
    return driver::cuDeviceGetNvSciSyncAttributes(attributes, device, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddExternalSemaphoresSignalNode(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
    const cudaExternalSemaphoreSignalNodeParams* signals) {
  return Entry(Args(node, graph, after, count, signals), [=] {
    return driver::cuGraphAddExternalSemaphoresSignalNode(
        node, graph, after, count, Mirror<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS>(signals));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExternalSemaphoresSignalNodeGetParams(
    cudaGraphNode_t node, cudaExternalSemaphoreSignalNodeParams* signals) {
  return Entry(Args(node, signals), [=] {
    return driver::cuGraphExternalSemaphoresSignalNodeGetParams(
        node, Mirror<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS>(signals));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExternalSemaphoresSignalNodeSetParams(
    cudaGraphNode_t node, const cudaExternalSemaphoreSignalNodeParams* signals) {
  return Entry(Args(node, signals), [=] {
    return driver::cuGraphExternalSemaphoresSignalNodeSetParams(
        node, Mirror<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS>(signals));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecExternalSemaphoresSignalNodeSetParams(
    cudaGraphExec_t exec, cudaGraphNode_t node,
    const cudaExternalSemaphoreSignalNodeParams* signals) {
  return Entry(Args(exec, node, signals), [=] {
    return driver::cuGraphExecExternalSemaphoresSignalNodeSetParams(
        exec, node, Mirror<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS>(signals));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddExternalSemaphoresWaitNode(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
    const cudaExternalSemaphoreWaitNodeParams* waits) {
  return Entry(Args(node, graph, after, count, waits), [=] {
    return driver::cuGraphAddExternalSemaphoresWaitNode(
        node, graph, after, count, Mirror<CUDA_EXT_SEM_WAIT_NODE_PARAMS>(waits));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExternalSemaphoresWaitNodeGetParams(
    cudaGraphNode_t node, cudaExternalSemaphoreWaitNodeParams* waits) {
  return Entry(Args(node, waits), [=] {
    return driver::cuGraphExternalSemaphoresWaitNodeGetParams(
        node, Mirror<CUDA_EXT_SEM_WAIT_NODE_PARAMS>(waits));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExternalSemaphoresWaitNodeSetParams(
    cudaGraphNode_t node, const cudaExternalSemaphoreWaitNodeParams* waits) {
  return Entry(Args(node, waits), [=] {
    return driver::cuGraphExternalSemaphoresWaitNodeSetParams(
        node, Mirror<CUDA_EXT_SEM_WAIT_NODE_PARAMS>(waits));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecExternalSemaphoresWaitNodeSetParams(
    cudaGraphExec_t exec, cudaGraphNode_t node, const cudaExternalSemaphoreWaitNodeParams* waits) {
  return Entry(Args(exec, node, waits), [=] {
    return driver::cuGraphExecExternalSemaphoresWaitNodeSetParams(
        exec, node, Mirror<CUDA_EXT_SEM_WAIT_NODE_PARAMS>(waits));
  });
}
