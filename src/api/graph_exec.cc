// Graph management: executable graphs.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGraphInstantiateFlagUseNodePriority,
                   CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) &&
              Same(cudaGraphInstantiateConditionalHandleUnused,
                   CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED) &&
              Same(cudaGraphExecUpdateErrorAttributesChanged,
                   CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED));

MYCUDART_EXPORT cudaError_t cudaGraphInstantiate(cudaGraphExec_t* exec, cudaGraph_t graph,
                                                 unsigned long long flags) {
  return Entry(Args(exec, graph, flags),
               [=] { return driver::cuGraphInstantiateWithFlags(exec, graph, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                                          unsigned long long flags) {
  return Entry(Args(exec, graph, flags),
               [=] { return driver::cuGraphInstantiateWithFlags(exec, graph, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* exec, cudaGraph_t graph,
                                                           cudaGraphInstantiateParams* parameters) {
  return Entry(Args(exec, graph, parameters), [=] {
    return driver::cuGraphInstantiateWithParams(exec, graph,
                                                Mirror<CUDA_GRAPH_INSTANTIATE_PARAMS>(parameters));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphInstantiateWithParams_ptsz(
    cudaGraphExec_t* exec, cudaGraph_t graph, cudaGraphInstantiateParams* parameters) {
  if (parameters == nullptr || (parameters->flags & cudaGraphInstantiateFlagUpload) == 0) {
    return cudaGraphInstantiateWithParams(exec, graph, parameters);
  }
  cudaStream_t named = parameters->uploadStream;
  parameters->uploadStream = PerThread(named);
  const cudaError_t error = cudaGraphInstantiateWithParams(exec, graph, parameters);
  parameters->uploadStream = named;
  return error;
}

MYCUDART_EXPORT cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  return Entry(Args(exec), [=] { return driver::cuGraphExecDestroy(exec); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t exec, unsigned long long* flags) {
  return Entry(Args(exec, flags),
               [=] { return driver::cuGraphExecGetFlags(exec, Mirror<cuuint64_t>(flags)); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph,
                                                cudaGraphExecUpdateResultInfo* result) {
  return Entry(Args(exec, graph, result), [=] {
    CUgraphExecUpdateResultInfo unwanted{};
    return driver::cuGraphExecUpdate(
        exec, graph, result != nullptr ? Mirror<CUgraphExecUpdateResultInfo>(result) : &unwanted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                    unsigned enabled) {
  return Entry(Args(exec, node, enabled),
               [=] { return driver::cuGraphNodeSetEnabled(exec, node, enabled); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                    unsigned* enabled) {
  return Entry(Args(exec, node, enabled),
               [=] { return driver::cuGraphNodeGetEnabled(exec, node, enabled); });
}

MYCUDART_EXPORT cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream) {
  return Entry(Args(exec, stream), [=] { return driver::cuGraphUpload(exec, stream); });
}

MYCUDART_EXPORT cudaError_t cudaGraphUpload_ptsz(cudaGraphExec_t exec, cudaStream_t stream) {
  return cudaGraphUpload(exec, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  return Entry(Args(exec, stream), [=] { return driver::cuGraphLaunch(exec, stream); });
}

MYCUDART_EXPORT cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t exec, cudaStream_t stream) {
  return cudaGraphLaunch(exec, PerThread(stream));
}
