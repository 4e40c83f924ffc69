// What the layers know of the kernel behind a handle. It is learnt when the handle is given out,
// since a driver whose GPU has faulted no longer answers.
#pragma once
#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "base/hash.h"
#include "base/lazy_array.h"
#include "driver/mirror.h"
#include "driver/status.h"
#include "image/kernel_info.h"
#include "layers/chain.h"
#include "layers/description.h"
#include "trace/hooks.h"

namespace mycudart::layers {

// There is one for each handle. When its kernel is unloaded it waits for another, and is never
// freed, so a pointer to it is safe to follow however stale it is.
struct alignas(64) KernelRecord {
  struct OnDevice {
    std::atomic<const char*> image{nullptr};  // If our runtime has chosen it.
    std::atomic<const trace::KnownKernel*> traced{nullptr};
  };

  OnDevice& On(int device);

  std::atomic<CUfunction> handle{nullptr};
  std::atomic<const char*> name{nullptr};  // Mangled. The text is never freed either.
  std::atomic<bool> in_library{false};     // Whether the handle is a CUkernel.
  std::atomic<uint64_t> checked_at{0};     // The count of unloads when the name was last right.

  std::atomic<uint32_t> journal_text{0};  // Set once it is launched, or put into a graph.
  std::atomic<bool> was_launched{false};
  std::atomic<bool> has_escaped{false};  // From a capture, as `mycudart debug` has said.
  std::atomic<int> has_assertions{-1};   // 0 or 1, once `mycudart debug` has asked.
  std::atomic<int> is_librarys{-1};  // The same, once it is launched. See journal::KernelHeader.

  // From KernelDescription.
  std::atomic<bool> described{false};
  std::atomic<CUcontext> context{nullptr};
  std::atomic<const void*> fat_binary{nullptr};

  LazyArray<OnDevice> on_device;
};

void WatchKernels();

namespace internal {

// Lets launches find a record without the table's lock. Each unload empties it.
inline constexpr int kCacheBits = 10;
inline constinit std::array<std::atomic<KernelRecord*>, 1 << kCacheBits> kernel_cache{};

inline std::atomic<KernelRecord*>& CacheSlot(CUfunction handle) {
  return kernel_cache[HashTo(kCacheBits, Address(handle))];
}

[[gnu::cold]] KernelRecord* SearchKernelRecords(CUfunction handle) noexcept;

}  // namespace internal

// Null if the driver does not know the handle. As a rule, this takes no lock and calls nothing.
inline KernelRecord* FindKernelRecord(CUfunction handle) {
  KernelRecord* cached = internal::CacheSlot(handle).load(std::memory_order_acquire);
  if (cached != nullptr && cached->handle == handle) return cached;
  return internal::SearchKernelRecords(handle);
}

void KeepDescription(const KernelDescription& description);

// Gives up the handle's record, if it has one.
void ForgetKernel(const void* handle);

// These two may load the kernel.
Status GetAttribute(Below below, const KernelRecord& kernel, int device, CUfunction_attribute name,
                    int* value);

// Nothing, if the driver will not tell. Without their `count`, this ends with a refused query.
std::optional<std::vector<image::Parameter>> GetParameters(Below below, const KernelRecord& kernel,
                                                           size_t count = SIZE_MAX);

}  // namespace mycudart::layers
