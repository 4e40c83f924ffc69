// The graphs that stand in for sequences of launches. A graph is a chain of kernel nodes, and
// serves any sequence of the same functions: changing a node's arguments and shape takes a tenth of
// a launch, but changing its function more than half.
#pragma once
#include <array>
#include <unordered_map>

#include "layers/batch/sequence.h"

namespace mycudart::layers::batch {

class Graphs {
 public:
  static constexpr size_t kMost = 128;

  // Launches the sequence as a graph, if it has come often enough to have one. Otherwise, or if the
  // driver refuses, none of it was launched. The target's context must be current.
  bool TryLaunch(Sequence& sequence, const Target& target);

  void Clear();

 private:
  class Graph {
   public:
    explicit Graph(const Target& target);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    Status Build(Sequence& sequence);
    bool Fits(const Sequence& sequence, const Target& target) const;
    Status Launch(Sequence& sequence);

    uint64_t last_used = 0;

   private:
    struct Node {
      CUfunction function;
      CUgraphNode handle;
    };
    Target target_;
    CUgraph graph_ = nullptr;
    CUgraphExec executable_ = nullptr;
    std::vector<Node> nodes_;
  };

  bool HasEarnedGraph(uint64_t hash, size_t launches);
  bool MakeRoom();

  // How many launches sequences without a graph have had. One that is new displaces another.
  struct Demand {
    uint64_t hash = 0;
    size_t launches = 0;
  };
  std::array<Demand, 1024> demand_{};
  std::unordered_map<uint64_t, Graph> graphs_;  // By hash.
  uint64_t clock_ = 0;                          // Counts launches.
};

}  // namespace mycudart::layers::batch
