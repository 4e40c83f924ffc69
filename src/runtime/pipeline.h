// Moves one copy through a ring of pinned buffers. Workers copy chunks between the program's memory
// and the ring, while the calling thread has the GPU copy them between the ring and the device.
#pragma once
#include <optional>

#include "driver/status.h"

namespace mycudart {

inline constexpr size_t kRingBytes = 16 << 20;

struct Transfer {
  char* host;
  CUdeviceptr device;
  size_t count;
  bool to_device;
};

// When this returns, the copy is complete and the ring is free. Returns nothing, having copied
// nothing, if threads or events cannot be had.
std::optional<Status> RunPipeline(const Transfer& transfer, CUstream stream, char* ring,
                                  int workers);

}  // namespace mycudart
