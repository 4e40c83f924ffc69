// Graph management: graphs and their shape. The handles are the driver's.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGraphDebugDotFlagsConditionalNodeParams,
                   CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS) &&
              Same(cudaGraphDependencyTypeProgrammatic, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC));

MYCUDART_EXPORT cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return Entry(Args(graph, flags), [=] { return driver::cuGraphCreate(graph, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return Entry(Args(graph), [=] { return driver::cuGraphDestroy(graph); });
}

MYCUDART_EXPORT cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return Entry(Args(clone, graph), [=] { return driver::cuGraphClone(clone, graph); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t node,
                                                     cudaGraph_t clone) {
  return Entry(Args(found, node, clone),
               [=] { return driver::cuGraphNodeFindInClone(found, node, clone); });
}

MYCUDART_EXPORT cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return Entry(Args(node), [=] { return driver::cuGraphDestroyNode(node); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return Entry(Args(node, type),
               [=] { return driver::cuGraphNodeGetType(node, Mirror<CUgraphNodeType>(type)); });
}

MYCUDART_EXPORT cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes,
                                              size_t* count) {
  return Entry(Args(graph, nodes, count),
               [=] { return driver::cuGraphGetNodes(graph, nodes, count); });
}

MYCUDART_EXPORT cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes,
                                                  size_t* count) {
  return Entry(Args(graph, nodes, count),
               [=] { return driver::cuGraphGetRootNodes(graph, nodes, count); });
}

MYCUDART_EXPORT cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from,
                                              cudaGraphNode_t* to, cudaGraphEdgeData* edges,
                                              size_t* count) {
  return Entry(Args(graph, from, to, edges, count), [=] {
    return driver::cuGraphGetEdges(graph, from, to, Mirror<CUgraphEdgeData>(edges), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                                         cudaGraphNode_t* nodes,
                                                         cudaGraphEdgeData* edges, size_t* count) {
  return Entry(Args(node, nodes, edges, count), [=] {
    return driver::cuGraphNodeGetDependencies(node, nodes, Mirror<CUgraphEdgeData>(edges), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node,
                                                           cudaGraphNode_t* nodes,
                                                           cudaGraphEdgeData* edges,
                                                           size_t* count) {
  return Entry(Args(node, nodes, edges, count), [=] {
    return driver::cuGraphNodeGetDependentNodes(node, nodes, Mirror<CUgraphEdgeData>(edges), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                     const cudaGraphNode_t* to,
                                                     const cudaGraphEdgeData* edges, size_t count) {
  return Entry(Args(graph, from, to, edges, count), [=] {
    return driver::cuGraphAddDependencies(graph, from, to, Mirror<CUgraphEdgeData>(edges), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph,
                                                        const cudaGraphNode_t* from,
                                                        const cudaGraphNode_t* to,
                                                        const cudaGraphEdgeData* edges,
                                                        size_t count) {
  return Entry(Args(graph, from, to, edges, count), [=] {
    return driver::cuGraphRemoveDependencies(graph, from, to, Mirror<CUgraphEdgeData>(edges),
                                             count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path,
                                                   unsigned flags) {
  return Entry(Args(graph, path, flags), [=] {
    return driver::cuGraphDebugDotPrint(graph, path,
                                        flags | CU_GRAPH_DEBUG_DOT_FLAGS_RUNTIME_TYPES);
  });
}
