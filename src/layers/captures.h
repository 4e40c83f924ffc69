// Whether a stream's work goes into a graph, in place of running. Asking the driver for every
// launch would be slow, so this counts the captures that are open, and asks only while any is.
#pragma once
#include <pthread.h>

#include "driver/streams.h"

namespace mycudart::layers {

void WatchCaptures();

namespace internal {
inline constinit std::atomic<bool> any_capture{false};
}  // namespace internal

// Without the shim, these two miss a capture that was begun past the layers.
inline bool IsAnyCaptureOpen() { return internal::any_capture.load(std::memory_order_acquire); }

inline bool IsCaptureSeen(CUstream stream) {
  if (!IsAnyCaptureOpen()) [[likely]]
    return false;
  return IsCapturing(stream);
}

// Tells streams apart where their handles do not: each thread's per-thread stream is another one.
// It is 0 for the legacy stream, and odd for a per-thread stream.
inline uint64_t StreamKey(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) [[unlikely]]
    return pthread_self() | 1;
  return stream == CU_STREAM_LEGACY ? 0 : reinterpret_cast<uintptr_t>(stream);
}

}  // namespace mycudart::layers
