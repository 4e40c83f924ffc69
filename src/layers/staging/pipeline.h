// Moves one copy through a ring of pinned buffers, as one operation in its stream.
//
// The GPU's part is a graph, which is launched once: it copies chunks between the ring and the
// device. Worker threads copy them between the ring and the program's memory. The two sides tell
// each other how far they are through counters in the ring, so the workers make no driver call, and
// no lock that another thread holds in the driver can stop them.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "layers/chain.h"
#include "layers/staging/transfer.h"

namespace mycudart::layers::staging {

inline constexpr Below below(Layer::kStaging);

// To be placed in pinned memory.
struct Ring {
  static constexpr size_t kSlots = 4;
  static constexpr size_t kSlotBytes = 4 << 20;

  // On a cache line of its own, since one side polls it.
  struct alignas(64) Counter {
    std::atomic<uint32_t> value;
  };

  std::array<char, kSlots * kSlotBytes> slots;
  Counter gpu_steps;  // 1 once the stream has reached the copy, and 1 more for each chunk.
  std::array<Counter, kSlots> host_pieces;  // How many pieces the workers have copied in each slot.
};

// Whether the program has asked that threads which wait for the GPU give up their CPUs.
bool WaitsBySleeping();

// When this returns, the copy is complete and the ring is free. Returns nothing, having copied
// nothing, if threads cannot be had, or the driver will not build or launch the graph.
std::optional<Status> RunPipeline(const Transfer& transfer, CUstream stream, Ring& ring,
                                  int workers);

}  // namespace mycudart::layers::staging
