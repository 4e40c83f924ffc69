// What the runtime keeps for each thread.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

#include "driver/mirror.h"
#include "driver/streams.h"

namespace mycudart {

// The streams that are known to be a context's: the default ones, and the last few that were added,
// since a program may launch into several in turn.
class OwnStreams {
 public:
  bool Contains(CUstream stream) const {
    return IsDefaultStream(stream) || std::ranges::find(streams_, stream) != streams_.end();
  }

  void Add(CUstream stream) {
    if (Contains(stream)) return;
    std::shift_right(streams_.begin(), streams_.end(), 1);
    streams_.front() = stream;
  }

 private:
  std::array<CUstream, 8> streams_{};
};

// What a thread last learnt about its current context. See context.h.
struct KnownContext {
  CUcontext handle = nullptr;
  uint32_t epoch = 0;
  int device = 0;  // Only if `primary`: another context's handle may since have been reused.
  bool primary = false;
  OwnStreams own_streams{};
};

// Trivially destructible, so that it works in other thread-locals' destructors.
struct ThreadState {
  cudaError_t last_error = cudaSuccess;
  int chosen_device = -1;  // The device to use while no context is current; -1 for the default.
  KnownContext context;
};

extern constinit thread_local ThreadState this_thread;

// Has launches ask again whose their stream is. That is wise when a capture begins, which a failed
// launch would spoil.
inline void ForgetOwnStreams() { this_thread.context.own_streams = {}; }

}  // namespace mycudart
