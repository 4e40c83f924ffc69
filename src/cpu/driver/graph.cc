// The shape of a graph.
#include "cpu/driver/graph.h"

#include <bit>
#include <cstdio>
#include <queue>
#include <unordered_map>

namespace mycudart::standin {
namespace {

// For the queries that fill arrays of `*count`, or only count if there are none.
CUresult ListNodes(const std::vector<Node*>& nodes, CUgraphNode* out, size_t* count) {
  if (count == nullptr || (out != nullptr && *count == 0 && !nodes.empty()))
    return CUDA_ERROR_INVALID_VALUE;
  if (out == nullptr) return Answer(count, nodes.size());
  for (size_t i = 0; i < *count; ++i) out[i] = i < nodes.size() ? HandleOf(nodes[i]) : nullptr;
  return Answer(count, std::min(*count, nodes.size()));
}

CUresult ListEdges(const std::vector<Edge>& edges, CUgraphNode* from, CUgraphNode* to,
                   CUgraphEdgeData* data, size_t* count) {
  if (count == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (from == nullptr && to == nullptr) return Answer(count, edges.size());
  for (size_t i = 0; i < *count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge{nullptr, nullptr};
    if (data == nullptr && std::bit_cast<uint64_t>(edge.data) != 0) return CUDA_ERROR_LOSSY_QUERY;
    if (from != nullptr) from[i] = HandleOf(edge.from);
    if (to != nullptr) to[i] = HandleOf(edge.to);
    if (data != nullptr) data[i] = edge.data;
  }
  return Answer(count, std::min(*count, edges.size()));
}

std::vector<Edge> EdgesWith(const Node& node, Node* Edge::* end) {
  std::vector<Edge> edges;
  std::ranges::copy_if(node.graph->edges, std::back_inserter(edges),
                       [&](const Edge& edge) { return edge.*end == &node; });
  return edges;
}

auto FindEdge(Graph& graph, CUgraphNode from, CUgraphNode to) {
  return std::ranges::find_if(graph.edges, [=](const Edge& edge) {
    return edge.from == NodeOf(from) && edge.to == NodeOf(to);
  });
}

}  // namespace

Graph::~Graph() {
  for (const Node* node : nodes) Destroy<Node>(node);
}

Node& Graph::Add(Operation operation, std::span<const CUgraphNode> after,
                 const CUgraphEdgeData* data) {
  Node* node = nodes.emplace_back(Create<Node>(nullptr));
  node->graph = this;
  node->operation = std::move(operation);
  for (size_t i = 0; i < after.size(); ++i)
    edges.push_back({NodeOf(after[i]), node, data != nullptr ? data[i] : CUgraphEdgeData{}});
  return *node;
}

bool Graph::Has(std::span<const CUgraphNode> handles) const {
  if (handles.data() == nullptr) return handles.empty();
  return std::ranges::all_of(handles, [&](CUgraphNode handle) {
    const Node* node = Find<Node>(handle);
    return node != nullptr && node->graph == this;
  });
}

Graph& Graph::Clone() const {
  Graph& clone = *Create<Graph>(nullptr);
  std::unordered_map<const Node*, Node*> twins;
  for (const Node* node : nodes) {
    Operation operation = node->operation;
    if (operation.parameters.type == CU_GRAPH_NODE_TYPE_GRAPH) PrepareChildGraph(operation);
    Node* twin = twins[node] = &clone.Add(std::move(operation), {});
    twin->original_id = node->id;
    twin->attributes = node->attributes;
  }
  for (const Edge& edge : edges)
    clone.edges.push_back({twins[edge.from], twins[edge.to], edge.data});
  clone.references = references;
  return clone;
}

std::vector<Node*> Graph::Sorted() const {
  std::unordered_map<const Node*, size_t> awaited;
  std::unordered_multimap<const Node*, Node*> followers;
  for (const Edge& edge : edges) {
    ++awaited[edge.to];
    followers.emplace(edge.from, edge.to);
  }
  // Of those that are ready, the oldest comes first: a capture's order is one that works.
  const auto is_newer = [](const Node* a, const Node* b) { return a->id > b->id; };
  std::priority_queue<Node*, std::vector<Node*>, decltype(is_newer)> ready;
  for (Node* node : nodes) {
    if (!awaited.contains(node)) ready.push(node);
  }
  std::vector<Node*> sorted;
  while (!ready.empty()) {
    const Node* node = sorted.emplace_back(ready.top());
    ready.pop();
    for (auto [edge, end] = followers.equal_range(node); edge != end; ++edge) {
      if (--awaited[edge->second] == 0) ready.push(edge->second);
    }
  }
  return sorted;
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return Call(Needs::kInit, [=] {
    if (graph == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
    return Answer(graph, Create<Graph>(nullptr));
  });
}

CUresult cuGraphClone(CUgraph* clone, CUgraph handle) {
  return CallOn<Graph>(handle, [=](Graph& graph) {
    return clone != nullptr ? Answer(clone, &graph.Clone()) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(Needs::kInit, [=] { return Destroy<Graph>(graph); });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode handle, CUgraph clone) {
  return CallOn<Graph>(clone, [=](Graph& graph) {
    const Node* original = Find<Node>(handle);
    if (original == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const auto twin = std::ranges::find(graph.nodes, original->id, &Node::original_id);
    return twin != graph.nodes.end() ? Answer(found, *twin) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphDestroyNode(CUgraphNode handle) {
  return CallOn<Node>(handle, [](Node& node) {
    std::erase(node.graph->nodes, &node);
    std::erase_if(node.graph->edges,
                  [&](const Edge& edge) { return edge.from == &node || edge.to == &node; });
    return Destroy<Node>(&node);
  });
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return CallOn<Graph>(handle, [=](Graph& graph) { return ListNodes(graph.nodes, nodes, count); });
}

CUresult cuGraphGetRootNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return CallOn<Graph>(handle, [=](Graph& graph) {
    std::set<const Node*> followers;
    for (const Edge& edge : graph.edges) followers.insert(edge.to);
    std::vector<Node*> roots = graph.nodes;
    std::erase_if(roots, [&](const Node* node) { return followers.contains(node); });
    return ListNodes(roots, nodes, count);
  });
}

CUresult cuGraphGetEdges_v2(CUgraph handle, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* data, size_t* count) {
  return CallOn<Graph>(handle, [=](Graph& g) { return ListEdges(g.edges, from, to, data, count); });
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode* from, CUgraphEdgeData* data,
                                       size_t* count) {
  return CallOn<Node>(handle, [=](Node& node) {
    return ListEdges(EdgesWith(node, &Edge::to), from, nullptr, data, count);
  });
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode* to, CUgraphEdgeData* data,
                                         size_t* count) {
  return CallOn<Node>(handle, [=](Node& node) {
    return ListEdges(EdgesWith(node, &Edge::from), nullptr, to, data, count);
  });
}

CUresult cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  return CallOn<Graph>(handle, [=](Graph& graph) {
    if (!graph.Has({from, count}) || !graph.Has({to, count})) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; ++i) {
      if (from[i] == to[i] || FindEdge(graph, from[i], to[i]) != graph.edges.end())
        return CUDA_ERROR_INVALID_VALUE;
      graph.edges.push_back({NodeOf(from[i]), NodeOf(to[i]), data ? data[i] : CUgraphEdgeData{}});
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from,
                                      const CUgraphNode* to, const CUgraphEdgeData* /*data*/,
                                      size_t count) {
  return CallOn<Graph>(handle, [=](Graph& graph) {
    if (!graph.Has({from, count}) || !graph.Has({to, count})) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; ++i) {
      const auto edge = FindEdge(graph, from[i], to[i]);
      if (edge == graph.edges.end()) return CUDA_ERROR_INVALID_VALUE;
      graph.edges.erase(edge);
    }
    return CUDA_SUCCESS;
  });
}

// It shows the nodes' types and the edges, whatever the flags ask for.
CUresult cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned /*flags*/) {
  static constexpr const char* kTypes[] = {
      "KERNEL",    "MEMCPY",     "MEMSET",       "HOST",           "GRAPH",
      "EMPTY",     "EVENT_WAIT", "EVENT_RECORD", "EXT_SEM_SIGNAL", "EXT_SEM_WAIT",
      "MEM_ALLOC", "MEM_FREE",   "BATCH_MEM_OP"};
  return CallOn<Graph>(handle, [=](Graph& graph) {
    if (path == nullptr) return CUDA_ERROR_INVALID_VALUE;
    std::string text = "digraph dot {\n";
    for (const Node* node : graph.nodes)
      text += mycudart::Concat("n", node->id, " [label=\"", kTypes[node->operation.parameters.type],
                               "\"];\n");
    for (const Edge& edge : graph.edges)
      text += mycudart::Concat("n", edge.from->id, " -> n", edge.to->id, ";\n");
    std::FILE* file = std::fopen(path, "we");
    if (file == nullptr) return CUDA_ERROR_OPERATING_SYSTEM;
    std::fprintf(file, "%s}\n", text.c_str());
    return std::fclose(file) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
  });
}
