// The kernels of each executable graph, which the driver cannot be asked for.
#pragma once
#include <cuda.h>

#include <array>
#include <cstdint>

namespace mycudart::layers::tracker {

struct GraphLaunch {
  CUstream stream = nullptr;
  uint32_t number = 1;
  std::array<uint64_t, 3> words = {0, 0, 1};  // See journal::Launch::GraphWord.
};

// For a launch. It gives a new graph its number, and puts its kernels into the journal.
GraphLaunch UseGraph(CUgraphExec graph, CUstream stream) noexcept;

}  // namespace mycudart::layers::tracker
