// What has a say in launches. It is one word, so that the usual launch gets by with one test.
#pragma once
#include <atomic>

namespace mycudart {

enum Watcher : unsigned {  // NOLINT(performance-enum-size): these are the bits of `watchers`.
  kTrace = 1,
  kNarration = 2,  // The trace wants each step explained.
  kBatching = 4,   // Launches have to be offered to batch::Hold.
  kBlocking = 8,   // CUDA_LAUNCH_BLOCKING=1.
  kCapture = 16,   // A capture that was begun through the runtime may be open.
};

inline constinit std::atomic<unsigned> watchers{0};

inline bool IsWatching(Watcher watcher) {
  return (watchers.load(std::memory_order_acquire) & watcher) != 0;
}

}  // namespace mycudart
