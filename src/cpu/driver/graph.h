// Graphs and their nodes. All of this is only for use inside Call.
#pragma once
#include <set>

#include "cpu/driver/operation.h"

namespace mycudart::standin {

struct Graph;

struct Node : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;

  Graph* graph = nullptr;
  unsigned long long id = ++State().last_id;
  unsigned long long original_id = 0;  // If it is a clone.
  Operation operation;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> attributes;
};

struct Edge {
  Node* from;
  Node* to;
  CUgraphEdgeData data{};
};

// A reference to a user object.
using Reference = std::shared_ptr<void>;

struct Graph : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;
  ~Graph() override;

  Node& Add(Operation operation, std::span<const CUgraphNode> after,
            const CUgraphEdgeData* data = nullptr);
  bool Has(std::span<const CUgraphNode> handles) const;
  Graph& Clone() const;

  // Each node comes after those that it depends on. It lacks those that are in or after a cycle.
  std::vector<Node*> Sorted() const;

  std::vector<Node*> nodes;
  std::vector<Edge> edges;
  std::multimap<CUuserObject, Reference> references;
};

inline Node* NodeOf(CUgraphNode handle) { return reinterpret_cast<Node*>(handle); }
inline CUgraphNode HandleOf(Node* node) { return reinterpret_cast<CUgraphNode>(node); }

// Gives a node new parameters of its own type, in an executable graph or else in its own.
CUresult SetNode(CUgraphNode node, const NodeParameters& parameters,
                 const char* name = __builtin_FUNCTION());
CUresult SetNode(CUgraphExec exec, CUgraphNode node, const NodeParameters& parameters,
                 const char* name = __builtin_FUNCTION());

// Prepares the replacement for a node's operation.
CUresult Replace(Operation& operation, const NodeParameters& parameters, const Node& node);

}  // namespace mycudart::standin
