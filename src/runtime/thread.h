// What the runtime keeps for each thread.
#pragma once
#include <cstdint>

#include "base/find_once.h"
#include "driver/status.h"

namespace mycudart {

// What a thread last learnt about its current context. See context.h.
struct KnownContext {
  CUcontext handle = nullptr;
  uint32_t epoch = 0;
  int device = 0;  // Only if `primary`: another context's handle may since have been reused.
  bool primary = false;
  CUstream own_stream = nullptr;  // The last that was found to be one of this context's.
};

// Trivially destructible, so that it works in other thread-locals' destructors.
struct ThreadState {
  cudaError_t last_error = cudaSuccess;
  int chosen_device = -1;  // The device to use while no context is current; -1 for the default.
  KnownContext context;
};

extern constinit thread_local ThreadState this_thread;

}  // namespace mycudart
