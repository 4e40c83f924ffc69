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

  // These two may wait for the GPU. The first does nothing if the current context would still not
  // have `needed` bytes free.
  void ReleaseAll(size_t needed);
  void ReleaseBlockAt(CUdeviceptr address);

  // This changes whenever blocks have been given back.
  uint64_t releases() const { return releases_; }

  // Returns how much the current context has kept all the same.
  size_t ReleaseIfIdle();

  // Before a launch.
  void NoteWork() {
    if (!is_empty_.load(std::memory_order_relaxed)) [[unlikely]]
      AwaitRelease();
  }

  // It waits until none of our calls that would break a capture is on its way to the driver.
  CUresult BeginCapture(absl::FunctionRef<CUresult()> begin);

  // No block is given back during `end`, which may end that device's primary context.
  CUresult EndContext(int device, absl::FunctionRef<CUresult()> end);
  void StopAtExit();

 private:
  auto Change(const auto& change);
  bool UnlessCapturing(absl::FunctionRef<Status()> call);
  void Release(const std::vector<Block>& blocks);
  size_t KeptBytes();  // Of the current context.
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
  std::atomic<bool> is_release_asked_{false};
  std::atomic<bool> is_exiting_{false};
  std::atomic<uint64_t> releases_{0};
  std::atomic<int> beginning_captures_{0};
  std::atomic<int> context_wide_calls_{0};
};

}  // namespace mycudart::layers::cache
