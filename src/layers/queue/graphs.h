// The graphs that stand in for sequences of launches. A graph is a chain of kernel nodes, and
// serves any sequence of the same kernels: changing a node's arguments and shape takes a tenth of a
// launch, but changing its function more than half.
#pragma once
#include <array>
#include <span>
#include <unordered_map>

#include "layers/queue/command.h"

namespace mycudart::layers::queue {

using Sequence = std::span<Command* const>;  // Launches with one target.

class Graphs {
 public:
  // A few lengths, so that a loop needs few graphs however much of it has piled up. The longest
  // spreads the cost of a graph's launch, and is a multiple of most loops' lengths. Fewer launches
  // than the shortest are as quick one by one.
  static constexpr std::array<size_t, 3> kLengths = {60, 12, 4};
  static constexpr size_t kMost = 128;

  // Launches the start of the sequence as a graph, if that has come often enough to have one.
  // Returns its length, or 0 with nothing launched. The target's context must be current.
  size_t TryLaunch(Sequence sequence);

  void Clear();

  // Any thread may ask how many there have been.
  uint64_t built() const { return built_; }

 private:
  class Graph {
   public:
    explicit Graph(const Target& target);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    Status Build(Sequence sequence, Unpacker& unpacker);
    bool Fits(Sequence sequence) const;
    Status Launch(Sequence sequence, Unpacker& unpacker);

    uint64_t last_used = 0;

   private:
    struct Node {
      uint64_t kernel_id;
      CUgraphNode handle;
    };
    Target target_;
    CUgraph graph_ = nullptr;
    CUgraphExec executable_ = nullptr;
    std::vector<Node> nodes_;
  };

  bool HasEarnedGraph(uint64_t hash, size_t length);
  bool MakeRoom();

  // How often sequences without a graph have come. One that is new displaces another.
  struct Demand {
    uint64_t hash = 0;
    size_t times = 0;
  };
  std::vector<Demand> demand_;
  size_t missed_ = 0;                           // Launches that had no graph, since the last build.
  std::unordered_map<uint64_t, Graph> graphs_;  // By hash.
  uint64_t clock_ = 0;                          // Counts launches.
  std::atomic<uint64_t> built_{0};
  Unpacker unpacker_;
};

}  // namespace mycudart::layers::queue
