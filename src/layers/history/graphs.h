// The kernels of each executable graph, which the driver cannot be asked for.
#pragma once
#include <cuda.h>

#include <array>
#include <cstdint>

namespace mycudart::layers::history {

void WatchGraphs();

struct GraphEntry {
  uint32_t number = 1;
  std::array<uint64_t, 3> words = {0, 0, 1};  // See journal::Launch::GraphWord.
};

// For a launch. It gives a new graph its number, and puts its kernels into the journal.
GraphEntry UseGraph(CUgraphExec graph) noexcept;

}  // namespace mycudart::layers::history
