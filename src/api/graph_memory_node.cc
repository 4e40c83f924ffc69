// Graph management: nodes that set, allocate and free memory, and the memory that graphs hold.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGraphMemAttrReservedMemHigh, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH));

MYCUDART_EXPORT cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                   const cudaGraphNode_t* after, size_t count,
                                                   const cudaMemsetParams* set) {
  return Entry(Args(node, graph, after, count, set), [=] {
    return driver::cuGraphAddMemsetNode(node, graph, after, count,
                                        Mirror<CUDA_MEMSET_NODE_PARAMS>(set),
                                        this_thread.context.handle);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node,
                                                         cudaMemsetParams* set) {
  return Entry(Args(node, set), [=] {
    return driver::cuGraphMemsetNodeGetParams(node, Mirror<CUDA_MEMSET_NODE_PARAMS>(set));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                                         const cudaMemsetParams* set) {
  return Entry(Args(node, set), [=] {
    return driver::cuGraphMemsetNodeSetParams(node, Mirror<CUDA_MEMSET_NODE_PARAMS>(set));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec,
                                                             cudaGraphNode_t node,
                                                             const cudaMemsetParams* set) {
  return Entry(Args(exec, node, set), [=] {
    return driver::cuGraphExecMemsetNodeSetParams(exec, node, Mirror<CUDA_MEMSET_NODE_PARAMS>(set),
                                                  this_thread.context.handle);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                     const cudaGraphNode_t* after, size_t count,
                                                     cudaMemAllocNodeParams* allocation) {
  return Entry(Args(node, graph, after, count, allocation), [=] {
    return driver::cuGraphAddMemAllocNode(node, graph, after, count,
                                          Mirror<CUDA_MEM_ALLOC_NODE_PARAMS>(allocation));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                                           cudaMemAllocNodeParams* allocation) {
  return Entry(Args(node, allocation), [=] {
    return driver::cuGraphMemAllocNodeGetParams(node,
                                                Mirror<CUDA_MEM_ALLOC_NODE_PARAMS>(allocation));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                    const cudaGraphNode_t* after, size_t count,
                                                    void* pointer) {
  return Entry(Args(node, graph, after, count, pointer), [=] {
    return driver::cuGraphAddMemFreeNode(node, graph, after, count, Address(pointer));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer_out) {
  return Entry(Args(node, pointer_out), [=] {
    return driver::cuGraphMemFreeNodeGetParams(node, static_cast<CUdeviceptr*>(pointer_out));
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGraphMemTrim(int device) {
  return Entry(Args(device), [=] { return driver::cuDeviceGraphMemTrim(device); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetGraphMemAttribute(int device,
                                                           cudaGraphMemAttributeType attribute,
                                                           void* value) {
  return Entry(Args(device, attribute, value), [=] {
    return driver::cuDeviceGetGraphMemAttribute(
        device, static_cast<CUgraphMem_attribute>(attribute), value);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceSetGraphMemAttribute(int device,
                                                           cudaGraphMemAttributeType attribute,
                                                           void* value) {
  return Entry(Args(device, attribute, value), [=] {
    return driver::cuDeviceSetGraphMemAttribute(
        device, static_cast<CUgraphMem_attribute>(attribute), value);
  });
}
