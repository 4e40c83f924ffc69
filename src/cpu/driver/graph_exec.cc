// Executable graphs. A launch puts the nodes into the stream one after another.
#include <unordered_map>

#include "base/helper_thread.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/launch.h"

namespace mycudart::standin {
namespace {

struct GraphExec : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;

  struct Step {
    Operation operation;
    bool is_enabled = true;
  };

  Step* StepOf(CUgraphNode handle) {
    const Node* node = Find<Node>(handle);
    const auto found = places.find(node != nullptr ? node->id : 0);
    return found != places.end() ? &steps[found->second] : nullptr;
  }

  std::vector<Step> steps;                                // In the order of the graph's nodes.
  std::vector<size_t> order;                              // In which they run.
  std::set<std::pair<size_t, size_t>> edges;              // For updates.
  std::unordered_map<unsigned long long, size_t> places;  // By the id of a node.
  std::multimap<CUuserObject, Reference> references;
  unsigned long long flags = 0;
  Marker last_launch;
};

// A child graph is as it was at this moment, whatever is done to it later.
Operation Frozen(const Operation& operation) {
  Operation copy = operation;
  if (copy.parameters.type == CU_GRAPH_NODE_TYPE_GRAPH) PrepareChildGraph(copy);
  return copy;
}

// Returns false if the graph has a cycle.
bool Flatten(const Graph& graph, GraphExec& exec) {
  for (const Node* node : graph.nodes) {
    exec.places[node->id] = exec.steps.size();
    exec.steps.push_back({Frozen(node->operation)});
  }
  for (const Node* node : graph.Sorted()) exec.order.push_back(exec.places[node->id]);
  for (const Edge& edge : graph.edges)
    exec.edges.emplace(exec.places[edge.from->id], exec.places[edge.to->id]);
  exec.references = graph.references;
  return exec.order.size() == exec.steps.size();
}

CUresult Instantiate(CUgraphExec* handle, const Graph& graph, unsigned long long flags,
                     CUgraphInstantiateResult* outcome = nullptr) {
  if (handle == nullptr || flags > 15) return CUDA_ERROR_INVALID_VALUE;
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    return Lacks("graphs that kernels launch");
  auto* exec = Create<GraphExec>(CurrentContext());
  exec->flags = flags & ~uint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  const bool is_valid = Flatten(graph, *exec);
  Answer(outcome,
         is_valid ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
  if (is_valid) return Answer(handle, exec);
  Destroy<GraphExec>(exec);
  return CUDA_ERROR_INVALID_VALUE;
}

CUgraphExecUpdateResult Update(GraphExec& exec, const Graph& graph) {
  GraphExec fresh;
  if (!Flatten(graph, fresh) || fresh.order != exec.order || fresh.edges != exec.edges)
    return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  for (size_t i = 0; i < exec.steps.size(); ++i) {
    if (fresh.steps[i].operation.parameters.type != exec.steps[i].operation.parameters.type)
      return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  }
  for (size_t i = 0; i < exec.steps.size(); ++i) exec.steps[i].operation = fresh.steps[i].operation;
  exec.references = std::move(fresh.references);
  return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

void Start(GraphExec& exec, Stream& stream) {
  // Launches of one executable graph never overlap.
  Submit(stream, nullptr, Caller::kGoesOn, exec.last_launch);
  for (const size_t index : exec.order) {
    const auto& [operation, is_enabled] = exec.steps[index];
    if (is_enabled && operation.start) operation.start(stream);
  }
  if (!exec.references.empty()) Submit(stream, [kept = exec.references] { return CUDA_SUCCESS; });
  exec.last_launch = stream.last;
}

struct UserObject : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;

  std::weak_ptr<void> life;
  std::vector<Reference> references;  // The program's own.
};

// The last reference may go under the driver's lock, so the destructor gets a thread of its own.
void DestroyUserData(CUhostFn destroy, void* data) try {
  StartHelperThread([=] { RunHostFunction([&] { destroy(data); }); }).detach();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it can only be left undone.
}

}  // namespace

CUresult PrepareChildGraph(Operation& operation) {
  const Graph* given = Find<Graph>(operation.parameters.graph.graph);
  if (given == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Graph* child = &given->Clone();
  operation.parameters.graph.graph = reinterpret_cast<CUgraph>(child);
  operation.owned = std::shared_ptr<void>(child, [](void* graph) { Destroy<Graph>(graph); });
  operation.start = [=](Stream& stream) {
    if (Find<Graph>(child) == nullptr) return;
    for (const Node* node : child->Sorted()) {
      if (node->operation.start) node->operation.start(stream);
    }
  };
  return CUDA_SUCCESS;
}

CUresult SetNode(CUgraphExec handle, CUgraphNode node, const NodeParameters& parameters,
                 const char* name) {
  return CallOn<GraphExec>(
      handle,
      [&](GraphExec& exec) {
        GraphExec::Step* step = exec.StepOf(node);
        return step != nullptr ? Replace(step->operation, parameters, *NodeOf(node))
                               : CUDA_ERROR_INVALID_VALUE;
      },
      Needs::kInit, name);
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph handle, unsigned long long flags) {
  return CallOn<Graph>(
      handle,
      [=](Graph& graph) {
        if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0) return CUDA_ERROR_INVALID_VALUE;
        return Instantiate(exec, graph, flags);
      },
      Needs::kContext);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* exec, CUgraph handle,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return CallOn<Graph>(
      handle,
      [=](Graph& graph) {
        if (parameters == nullptr) return CUDA_ERROR_INVALID_VALUE;
        parameters->hErrNode_out = nullptr;
        parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
        return Instantiate(exec, graph, parameters->flags, &parameters->result_out);
      },
      Needs::kContext);
}

CUresult cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t* flags) {
  return CallOn<GraphExec>(handle, [=](GraphExec& exec) { return Answer(flags, exec.flags); });
}

CUresult cuGraphExecUpdate(CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo* info) {
  return CallOn<GraphExec>(handle, [=](GraphExec& exec) {
    const Graph* graph = Find<Graph>(source);
    if (graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const CUgraphExecUpdateResult result = Update(exec, *graph);
    Answer(info, CUgraphExecUpdateResultInfo{result, nullptr, nullptr});
    return result == CU_GRAPH_EXEC_UPDATE_SUCCESS ? CUDA_SUCCESS
                                                  : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode node, unsigned is_enabled) {
  return CallOn<GraphExec>(handle, [=](GraphExec& exec) {
    GraphExec::Step* step = exec.StepOf(node);
    return step != nullptr ? Answer(&step->is_enabled, is_enabled) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode node, unsigned* is_enabled) {
  return CallOn<GraphExec>(handle, [=](GraphExec& exec) {
    const GraphExec::Step* step = exec.StepOf(node);
    return step != nullptr ? Answer(is_enabled, step->is_enabled) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream handle) {
  return CallOnStream(handle, [=](Stream&) {
    return Find<GraphExec>(exec) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream named) {
  return CallOnStream(named, [=](Stream& stream) {
    if (!Executes()) Note("(not run)");
    auto* exec = Find<GraphExec>(handle);
    if (exec == nullptr) return CUDA_ERROR_INVALID_VALUE;
    RETURN_IF_FAILED(RefuseIfCapturing(stream));
    const size_t kept = KeptLaunches();
    Start(*exec, stream);
    MarkLaunchesSince(kept, named, true);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return Call(Needs::kInit, [=] { return Destroy<GraphExec>(exec); });
}

CUresult cuUserObjectCreate(CUuserObject* handle, void* data, CUhostFn destroy, unsigned count,
                            unsigned flags) {
  return Call(Needs::kInit, [=] {
    if (handle == nullptr || destroy == nullptr || count == 0 ||
        flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
      return CUDA_ERROR_INVALID_VALUE;
    auto* object = Create<UserObject>(nullptr);
    const Reference reference(object, [=](void*) { DestroyUserData(destroy, data); });
    object->life = reference;
    object->references.assign(count, reference);
    return Answer(handle, object);
  });
}

CUresult cuUserObjectRetain(CUuserObject handle, unsigned count) {
  return CallOn<UserObject>(handle, [=](UserObject& object) {
    const Reference reference = object.life.lock();
    if (reference == nullptr || count == 0) return CUDA_ERROR_INVALID_VALUE;
    object.references.insert(object.references.end(), count, reference);
    return CUDA_SUCCESS;
  });
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned count) {
  return CallOn<UserObject>(handle, [=](UserObject& object) {
    if (count == 0 || count > object.references.size()) return CUDA_ERROR_INVALID_VALUE;
    object.references.resize(object.references.size() - count);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphRetainUserObject(CUgraph owner, CUuserObject handle, unsigned count,
                                 unsigned flags) {
  return CallOn<UserObject>(handle, [=](UserObject& object) {
    auto* graph = Find<Graph>(owner);
    const Reference reference = object.life.lock();
    const size_t moved = flags == CU_GRAPH_USER_OBJECT_MOVE ? count : 0;
    if (graph == nullptr || reference == nullptr || count == 0 || moved > object.references.size())
      return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; ++i) graph->references.emplace(handle, reference);
    object.references.resize(object.references.size() - moved);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphReleaseUserObject(CUgraph owner, CUuserObject handle, unsigned count) {
  return CallOn<Graph>(owner, [=](Graph& graph) {
    if (count == 0 || count > graph.references.count(handle)) return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; ++i) graph.references.erase(graph.references.find(handle));
    return CUDA_SUCCESS;
  });
}
