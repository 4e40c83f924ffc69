// The last launches of all threads. Nothing here takes a lock.
#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace mycudart::layers::history {

struct PastLaunch {
  const void* subject;  // A kernel's name, which may be null, or a graph's handle.
  const void* context;
  uint64_t stream;  // See StreamKey.
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  uint32_t is_graph;
};

class LaunchRing {
 public:
  static constexpr uint64_t kKept = 16;

  // Launches are numbered from 1.
  uint64_t last() const { return count_.load(std::memory_order_relaxed); }

  void Add(const PastLaunch& launch) {
    const uint64_t number = count_.fetch_add(1, std::memory_order_relaxed) + 1;
    const auto words = std::bit_cast<Words>(launch);
    Slot& slot = slots_[number % kKept];
    slot.number.store(0, std::memory_order_relaxed);
    for (size_t i = 0; i < kWords; ++i) slot.words[i].store(words[i], std::memory_order_release);
    slot.number.store(number, std::memory_order_release);
  }

  void Remove(uint64_t number) { slots_[number % kKept].number.compare_exchange_strong(number, 0); }

  // Calls visit(number, launch) for those that are still here, oldest first.
  void ForEachBetween(uint64_t after, uint64_t last, const auto& visit) const {
    for (uint64_t number = std::max(after + kKept, last) - kKept + 1; number <= last; ++number) {
      const Slot& slot = slots_[number % kKept];
      if (slot.number.load(std::memory_order_acquire) != number) continue;
      Words words{};
      for (size_t i = 0; i < kWords; ++i) words[i] = slot.words[i].load(std::memory_order_acquire);
      if (slot.number == number) visit(number, std::bit_cast<PastLaunch>(words));
    }
  }

 private:
  static constexpr size_t kWords = sizeof(PastLaunch) / sizeof(uint64_t);
  using Words = std::array<uint64_t, kWords>;

  // A thread may overwrite it while it is read. `number` tells whether one did.
  struct alignas(64) Slot {
    std::atomic<uint64_t> number{0};  // 0 if the slot is empty.
    std::array<std::atomic<uint64_t>, kWords> words{};
  };

  std::array<Slot, kKept> slots_{};
  std::atomic<uint64_t> count_{0};
};

}  // namespace mycudart::layers::history
