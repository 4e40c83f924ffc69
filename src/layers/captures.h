// Whether a stream's work goes into a graph, in place of running. Asking the driver for every
// launch would be slow, so this counts the captures that are open, and asks only while any is.
#pragma once
#include <optional>

#include "driver/streams.h"

namespace mycudart::layers {

void WatchCaptures();

// Any one in which this thread has begun a capture that is still open.
std::optional<CUstream> StreamCapturedByThisThread();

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

}  // namespace mycudart::layers
