// Graph management: kernel nodes.
#include "runtime/entry.h"
#include "runtime/graph_node.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                   const cudaGraphNode_t* after, size_t count,
                                                   const cudaKernelNodeParams* kernel) {
  return Entry(Args(node, graph, after, count, kernel), [=]() -> Status {
    CUDA_KERNEL_NODE_PARAMS converted{};
    RETURN_IF_ERROR(ToDriver(kernel, &converted));
    return driver::cuGraphAddKernelNode(node, graph, after, count, &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                                         cudaKernelNodeParams* kernel) {
  return Entry(Args(node, kernel), [=]() -> Status {
    if (kernel == nullptr) return cudaErrorInvalidValue;
    CUDA_KERNEL_NODE_PARAMS found{};
    RETURN_IF_ERROR(driver::cuGraphKernelNodeGetParams(node, &found));
    return FromDriver(found, kernel);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                                         const cudaKernelNodeParams* kernel) {
  return Entry(Args(node, kernel), [=]() -> Status {
    CUDA_KERNEL_NODE_PARAMS converted{};
    RETURN_IF_ERROR(ToDriver(kernel, &converted));
    return driver::cuGraphKernelNodeSetParams(node, &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec,
                                                             cudaGraphNode_t node,
                                                             const cudaKernelNodeParams* kernel) {
  return Entry(Args(exec, node, kernel), [=]() -> Status {
    CUDA_KERNEL_NODE_PARAMS converted{};
    RETURN_IF_ERROR(ToDriver(kernel, &converted));
    return driver::cuGraphExecKernelNodeSetParams(exec, node, &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node,
                                                            cudaLaunchAttributeID id,
                                                            cudaLaunchAttributeValue* value) {
  return Entry(Args(node, id, value), [=] {
    return driver::cuGraphKernelNodeGetAttribute(node, static_cast<CUlaunchAttributeID>(id),
                                                 Mirror<CUlaunchAttributeValue>(value));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node,
                                                            cudaLaunchAttributeID id,
                                                            const cudaLaunchAttributeValue* value) {
  return Entry(Args(node, id, value), [=] {
    return driver::cuGraphKernelNodeSetAttribute(node, static_cast<CUlaunchAttributeID>(id),
                                                 Mirror<CUlaunchAttributeValue>(value));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t dst,
                                                              cudaGraphNode_t src) {
  return Entry(Args(dst, src), [=] { return driver::cuGraphKernelNodeCopyAttributes(dst, src); });
}
