// Graph management: nodes of any type, and the empty, host, child graph and event nodes.
#include "runtime/graph_node.h"

#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGraphCondAssignDefault, CU_GRAPH_COND_ASSIGN_DEFAULT));

MYCUDART_EXPORT cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* after,
                                             const cudaGraphEdgeData* edges, size_t count,
                                             cudaGraphNodeParams* parameters) {
  return Entry(Args(node, graph, after, edges, count, parameters), [=]() -> Status {
    CUgraphNodeParams converted{};
    RETURN_IF_ERROR(ToDriver(parameters, &converted));
    RETURN_IF_ERROR(driver::cuGraphAddNode(node, graph, after, Mirror<CUgraphEdgeData>(edges),
                                           count, &converted));
    CopyOutputs(converted, parameters);
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node,
                                                   cudaGraphNodeParams* parameters) {
  return Entry(Args(node, parameters), [=]() -> Status {
    CUgraphNodeParams converted{};
    RETURN_IF_ERROR(ToDriver(parameters, &converted));
    return driver::cuGraphNodeSetParams(node, &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                       cudaGraphNodeParams* parameters) {
  return Entry(Args(exec, node, parameters), [=]() -> Status {
    CUgraphNodeParams converted{};
    RETURN_IF_ERROR(ToDriver(parameters, &converted));
    return driver::cuGraphExecNodeSetParams(exec, node, &converted);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle,
                                                             cudaGraph_t graph,
                                                             unsigned default_value,
                                                             unsigned flags) {
  return Entry(Args(handle, graph, default_value, flags), [=] {
    return driver::cuGraphConditionalHandleCreate(Mirror<CUgraphConditionalHandle>(handle), graph,
                                                  this_thread.context.handle, default_value, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                  const cudaGraphNode_t* after, size_t count) {
  return Entry(Args(node, graph, after, count),
               [=] { return driver::cuGraphAddEmptyNode(node, graph, after, count); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                 const cudaGraphNode_t* after, size_t count,
                                                 const cudaHostNodeParams* call) {
  return Entry(Args(node, graph, after, count, call), [=] {
    return driver::cuGraphAddHostNode(node, graph, after, count,
                                      Mirror<CUDA_HOST_NODE_PARAMS>(call));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node,
                                                       cudaHostNodeParams* call) {
  return Entry(Args(node, call), [=] {
    return driver::cuGraphHostNodeGetParams(node, Mirror<CUDA_HOST_NODE_PARAMS>(call));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node,
                                                       const cudaHostNodeParams* call) {
  return Entry(Args(node, call), [=] {
    return driver::cuGraphHostNodeSetParams(node, Mirror<CUDA_HOST_NODE_PARAMS>(call));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t exec,
                                                           cudaGraphNode_t node,
                                                           const cudaHostNodeParams* call) {
  return Entry(Args(exec, node, call), [=] {
    return driver::cuGraphExecHostNodeSetParams(exec, node, Mirror<CUDA_HOST_NODE_PARAMS>(call));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                       const cudaGraphNode_t* after, size_t count,
                                                       cudaGraph_t child) {
  return Entry(Args(node, graph, after, count, child),
               [=] { return driver::cuGraphAddChildGraphNode(node, graph, after, count, child); });
}

MYCUDART_EXPORT cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node,
                                                            cudaGraph_t* child) {
  return Entry(Args(node, child),
               [=] { return driver::cuGraphChildGraphNodeGetGraph(node, child); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t exec,
                                                                 cudaGraphNode_t node,
                                                                 cudaGraph_t child) {
  return Entry(Args(exec, node, child),
               [=] { return driver::cuGraphExecChildGraphNodeSetParams(exec, node, child); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                        const cudaGraphNode_t* after, size_t count,
                                                        cudaEvent_t event) {
  return Entry(Args(node, graph, after, count, event),
               [=] { return driver::cuGraphAddEventRecordNode(node, graph, after, count, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node,
                                                             cudaEvent_t* event) {
  return Entry(Args(node, event),
               [=] { return driver::cuGraphEventRecordNodeGetEvent(node, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node,
                                                             cudaEvent_t event) {
  return Entry(Args(node, event),
               [=] { return driver::cuGraphEventRecordNodeSetEvent(node, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t exec,
                                                                 cudaGraphNode_t node,
                                                                 cudaEvent_t event) {
  return Entry(Args(exec, node, event),
               [=] { return driver::cuGraphExecEventRecordNodeSetEvent(exec, node, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                      const cudaGraphNode_t* after, size_t count,
                                                      cudaEvent_t event) {
  return Entry(Args(node, graph, after, count, event),
               [=] { return driver::cuGraphAddEventWaitNode(node, graph, after, count, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node,
                                                           cudaEvent_t* event) {
  return Entry(Args(node, event),
               [=] { return driver::cuGraphEventWaitNodeGetEvent(node, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node,
                                                           cudaEvent_t event) {
  return Entry(Args(node, event),
               [=] { return driver::cuGraphEventWaitNodeSetEvent(node, event); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t exec,
                                                               cudaGraphNode_t node,
                                                               cudaEvent_t event) {
  return Entry(Args(exec, node, event),
               [=] { return driver::cuGraphExecEventWaitNodeSetEvent(exec, node, event); });
}
