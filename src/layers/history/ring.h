// The last launches of all threads. Nothing here takes a lock.
#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace mycudart::layers::history {

struct PastLaunch {
  const void* subject;  // A kernel's name, which may be null, or a graph's handle.
  const void* context;
  uint64_t stream;  // See StreamKey.
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  bool is_graph;
};

class LaunchRing {
 public:
  static constexpr uint64_t kKept = 16;

  // Launches are numbered from 1.
  uint64_t last() const { return count_.load(std::memory_order_relaxed); }

  [[gnu::always_inline]] void Add(PastLaunch launch) {
    const uint64_t number = count_.fetch_add(1, std::memory_order_relaxed) + 1;
    Slot& slot = slots_[number % kKept];
    slot.number.store(0, std::memory_order_relaxed);
    ForEachField(slot.launch, launch, [](auto& kept, auto value) {
      std::atomic_ref(kept).store(value, std::memory_order_release);
    });
    slot.number.store(number, std::memory_order_release);
  }

  void Remove(uint64_t number) { slots_[number % kKept].number.compare_exchange_strong(number, 0); }

  // Calls visit(number, launch) for those that are still here, oldest first.
  void ForEachBetween(uint64_t after, uint64_t last, const auto& visit) {
    for (uint64_t number = std::max(after + kKept, last) - kKept + 1; number <= last; ++number) {
      Slot& slot = slots_[number % kKept];
      if (slot.number.load(std::memory_order_acquire) != number) continue;
      PastLaunch launch{};
      ForEachField(slot.launch, launch, [](auto& kept, auto& value) {
        value = std::atomic_ref(kept).load(std::memory_order_acquire);
      });
      if (slot.number == number) visit(number, launch);
    }
  }

 private:
  static void ForEachField(PastLaunch& a, PastLaunch& b, auto action) {
    action(a.subject, b.subject);
    action(a.context, b.context);
    action(a.stream, b.stream);
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; ++i) {
      action(a.grid[i], b.grid[i]);
      action(a.block[i], b.block[i]);
    }
    action(a.shared_bytes, b.shared_bytes);
    action(a.is_graph, b.is_graph);
  }

  // A thread may overwrite it while it is read. `number` tells whether one did.
  struct alignas(64) Slot {
    std::atomic<uint64_t> number{0};  // 0 if the slot is empty.
    PastLaunch launch{};
  };

  std::array<Slot, kKept> slots_{};
  std::atomic<uint64_t> count_{0};
};

}  // namespace mycudart::layers::history
