// What the runtime keeps for each thread.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

#include "base/find_once.h"
#include "driver/mirror.h"
#include "driver/status.h"

namespace mycudart {

inline bool IsDefaultStream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

// The streams that are known to be a context's: the default ones, and the last few that were added,
// since a program may launch into several in turn.
class OwnStreams {
 public:
  // A jump at the first match would cost a launch more than it saves. The asm keeps the compiler
  // from putting one in.
  bool Contains(CUstream stream) const {
    bool found = IsDefaultStream(stream);
#pragma GCC unroll 8
    for (CUstream own : streams_) found |= own == stream;
    asm("" : "+r"(found));
    return found;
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

// Tells streams apart where their handles do not: each thread's per-thread stream is another one.
inline uint64_t StreamKey(CUstream stream, const ThreadState& thread) {
  if (stream == CU_STREAM_PER_THREAD) [[unlikely]]
    return Address(&thread) | 1;
  return stream == CU_STREAM_LEGACY ? 0 : Address(stream);
}

}  // namespace mycudart
