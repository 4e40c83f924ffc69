// The kept blocks, and giving them back to the driver.
//
// A free waits for the GPU. So wherever the program would not have waited, blocks are given back
// only if their context is idle, and launches are held up for that moment.
#pragma once
#include <absl/functional/function_ref.h>

#include "base/mutex.h"
#include "layers/cache/blocks.h"
#include "layers/chain.h"

namespace mycudart::layers::cache {

inline constexpr Layer kCacheLayer = Layer::kCache;

class Store {
 public:
  explicit Store(size_t most_bytes) : blocks_(most_bytes) {}

  // These are for cuMemAlloc and cuMemFree. Reuse returns 0, and Keep false, if the driver has to
  // do it.
  CUdeviceptr Reuse(size_t size);
  void NoteAllocation(CUdeviceptr address, size_t size);
  bool Keep(CUdeviceptr address);

  // That block is shared with another process, or all may be with another device.
  void Disown(CUdeviceptr address);
  void Close();

  // False if nothing was kept. These two may wait for the GPU.
  bool ReleaseAll();
  void ReleaseBlockAt(CUdeviceptr address);

  // Returns how much the current context has kept all the same.
  size_t ReleaseIfIdle();

  // Before a launch or a capture.
  void NoteWork() {
    if (!is_empty_.load(std::memory_order_relaxed)) [[unlikely]]
      AwaitRelease();
  }

  // No block of it is given back once `end` has begun.
  CUresult EndContext(CUcontext context, absl::FunctionRef<CUresult()> end,
                      absl::FunctionRef<bool()> has_ended);
  void StopAtExit();

 private:
  auto Change(const auto& change);
  void AwaitRelease();
  void ReleaseIdleContexts();
  void Watch();

  Mutex release_mutex_;  // Held while idle contexts are asked. It comes before the other.
  Mutex mutex_;          // Never held across a driver call.
  Blocks blocks_;
  bool is_closed_ = false;
  bool is_watched_ = false;
  std::atomic<bool> is_empty_{true};
  std::atomic<bool> was_used_{false};
  std::atomic<bool> is_releasing_{false};
  std::atomic<bool> is_exiting_{false};
};

}  // namespace mycudart::layers::cache
