// Adding, reading and changing the nodes of each type. They all go through CUgraphNodeParams.
#include <cstring>

#include "cpu/driver/graph.h"

using namespace mycudart::standin;

namespace {

// What a null pointer to parameters becomes.
constexpr auto kMissing = static_cast<CUgraphNodeType>(15);

// A type's own struct is the start of the union in CUgraphNodeParams, or else is wrapped here.
template <CUgraphNodeType kType, typename Own>
NodeParameters Widen(const Own* own) {
  NodeParameters parameters(own != nullptr ? kType : kMissing);
  if (own == nullptr) return parameters;
  if constexpr (kType == CU_GRAPH_NODE_TYPE_MEMCPY) {
    parameters.memcpy.copyParams = *own;
  } else {
    static_assert(sizeof *own <= sizeof parameters.reserved1);
    std::memcpy(parameters.reserved1, own, sizeof *own);
  }
  return parameters;
}

constexpr auto kKernel = Widen<CU_GRAPH_NODE_TYPE_KERNEL, CUDA_KERNEL_NODE_PARAMS>;
constexpr auto kCopy = Widen<CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY3D>;
constexpr auto kSet = Widen<CU_GRAPH_NODE_TYPE_MEMSET, CUDA_MEMSET_NODE_PARAMS>;
constexpr auto kHost = Widen<CU_GRAPH_NODE_TYPE_HOST, CUDA_HOST_NODE_PARAMS>;
constexpr auto kChild = Widen<CU_GRAPH_NODE_TYPE_GRAPH, CUgraph>;
constexpr auto kRecord = Widen<CU_GRAPH_NODE_TYPE_EVENT_RECORD, CUevent>;
constexpr auto kWait = Widen<CU_GRAPH_NODE_TYPE_WAIT_EVENT, CUevent>;
constexpr auto kValues = Widen<CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, CUDA_BATCH_MEM_OP_NODE_PARAMS>;

// Where a new node goes.
struct Place {
  CUgraphNode* node;
  CUgraph graph;
  const CUgraphNode* after;
  size_t count;
  const CUgraphEdgeData* data = nullptr;
};

CUresult AddNode(const Place& place, const NodeParameters& parameters,
                 CUdeviceptr* allocated = nullptr, const char* name = __builtin_FUNCTION()) {
  return CallOn<Graph>(
      place.graph,
      [&](Graph& graph) {
        if (place.node == nullptr || parameters.type == kMissing ||
            !graph.Has({place.after, place.count}))
          return CUDA_ERROR_INVALID_VALUE;
        Operation operation{parameters, {}, {}};
        RETURN_IF_FAILED(Prepare(operation, CurrentContext()));
        if (parameters.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
          *allocated = operation.parameters.alloc.dptr;
        return Answer(place.node,
                      &graph.Add(std::move(operation), {place.after, place.count}, place.data));
      },
      Needs::kInit, name);
}

template <typename Own>
CUresult GetNode(CUgraphNode handle, CUgraphNodeType type, Own* own,
                 const char* name = __builtin_FUNCTION()) {
  return CallOn<Node>(
      handle,
      [=](Node& node) {
        const NodeParameters& parameters = node.operation.parameters;
        if (own == nullptr || parameters.type != type) return CUDA_ERROR_INVALID_VALUE;
        const bool is_copy = type == CU_GRAPH_NODE_TYPE_MEMCPY;
        std::memcpy(own,
                    is_copy ? static_cast<const void*>(&parameters.memcpy.copyParams)
                            : parameters.reserved1,
                    sizeof *own);
        return CUDA_SUCCESS;
      },
      Needs::kInit, name);
}

// A kernel's attributes are part of what was prepared.
CUresult PrepareAgain(Node& node) {
  return Replace(node.operation, node.operation.parameters, node);
}

}  // namespace

CUresult mycudart::standin::Replace(Operation& operation, const NodeParameters& parameters,
                                    const Node& node) {
  const CUgraphNodeType type = parameters.type;
  if (type != operation.parameters.type) return CUDA_ERROR_INVALID_VALUE;
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    return CUDA_ERROR_NOT_SUPPORTED;
  std::vector<CUlaunchAttribute> attributes;
  attributes.reserve(node.attributes.size());
  for (const auto& [id, value] : node.attributes) attributes.push_back({id, {}, value});
  Operation replacement{parameters, {}, {}};
  const CUresult result = type == CU_GRAPH_NODE_TYPE_KERNEL
                              ? PrepareKernel(replacement, CurrentContext(), attributes)
                              : Prepare(replacement, CurrentContext());
  if (result == CUDA_SUCCESS) operation = std::move(replacement);
  return result;
}

CUresult mycudart::standin::SetNode(CUgraphNode handle, const NodeParameters& parameters,
                                    const char* name) {
  return CallOn<Node>(
      handle, [&](Node& node) { return Replace(node.operation, parameters, node); }, Needs::kInit,
      name);
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  return CallOn<Node>(handle,
                      [=](Node& node) { return Answer(type, node.operation.parameters.type); });
}

// ---- Any type.

CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                           const CUgraphEdgeData* data, size_t count,
                           CUgraphNodeParams* parameters) {
  if (parameters == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return AddNode({node, graph, after, count, data}, NodeParameters(*parameters),
                 &parameters->alloc.dptr);
}
CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return parameters != nullptr ? SetNode(node, NodeParameters(*parameters))
                               : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                  CUgraphNodeParams* parameters) {
  return parameters != nullptr ? SetNode(exec, node, NodeParameters(*parameters))
                               : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return AddNode({node, graph, after, count}, NodeParameters());
}

// ---- Kernels.

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return AddNode({node, graph, after, count}, kKernel(kernel));
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* kernel) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_KERNEL, kernel);
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return SetNode(node, kKernel(kernel));
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return SetNode(exec, node, kKernel(kernel));
}
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return CallOn<Node>(handle, [=](Node& node) { return Answer(value, node.attributes[id]); });
}
CUresult cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return CallOn<Node>(handle, [=](Node& node) {
    if (value == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const CUkernelNodeAttrValue before = std::exchange(node.attributes[id], *value);
    const CUresult result = PrepareAgain(node);
    if (result != CUDA_SUCCESS) node.attributes[id] = before;
    return result;
  });
}
CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  return CallOn<Node>(to, [=](Node& node) {
    if (Find<Node>(from) == nullptr) return CUDA_ERROR_INVALID_VALUE;
    node.attributes = NodeOf(from)->attributes;
    return PrepareAgain(node);
  });
}

// ---- Copies and fills.

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  return AddNode({node, graph, after, count}, kCopy(copy));
}
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_MEMCPY, copy);
}
CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* copy) {
  return SetNode(node, kCopy(copy));
}
CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  return SetNode(exec, node, kCopy(copy));
}
CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* set,
                              CUcontext /*context*/) {
  return AddNode({node, graph, after, count}, kSet(set));
}
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* set) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_MEMSET, set);
}
CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* set) {
  return SetNode(node, kSet(set));
}
CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* set, CUcontext /*context*/) {
  return SetNode(exec, node, kSet(set));
}

// ---- Host functions and child graphs.

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, const CUDA_HOST_NODE_PARAMS* call) {
  return AddNode({node, graph, after, count}, kHost(call));
}
CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* call) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_HOST, call);
}
CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* call) {
  return SetNode(node, kHost(call));
}
CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* call) {
  return SetNode(exec, node, kHost(call));
}
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return AddNode({node, graph, after, count}, kChild(&child));
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_GRAPH, child);
}
CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
  return SetNode(exec, node, kChild(&child));
}

// ---- Events and values.

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   size_t count, CUevent event) {
  return AddNode({node, graph, after, count}, kRecord(&event));
}
CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}
CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return SetNode(node, kRecord(&event));
}
CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return SetNode(exec, node, kRecord(&event));
}
CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                 size_t count, CUevent event) {
  return AddNode({node, graph, after, count}, kWait(&event));
}
CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}
CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return SetNode(node, kWait(&event));
}
CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return SetNode(exec, node, kWait(&event));
}
CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return AddNode({node, graph, after, count}, kValues(batch));
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch);
}
CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return SetNode(node, kValues(batch));
}
CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return SetNode(exec, node, kValues(batch));
}

// ---- Memory.

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  if (allocation == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return AddNode({node, graph, after, count}, Widen<CU_GRAPH_NODE_TYPE_MEM_ALLOC>(allocation),
                 &allocation->dptr);
}
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC, allocation);
}
CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUdeviceptr address) {
  return AddNode({node, graph, after, count}, Widen<CU_GRAPH_NODE_TYPE_MEM_FREE>(&address));
}
CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return GetNode(node, CU_GRAPH_NODE_TYPE_MEM_FREE, address);
}
