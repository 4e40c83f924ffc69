// The last few launches, kept always, so that a device fault can be traced to its suspects.
#pragma once
#include <array>
#include <cstdint>
#include <optional>

#include "driver/mirror.h"
#include "runtime/registry.h"
#include "runtime/thread.h"

namespace mycudart {

// An error that a kernel caused while it ran, and that every later call reports.
bool IsDeviceFault(Status status);

struct Launched {
  enum class What : uint8_t { kKernel, kGraph };
  What what;
  const void* handle;  // A stub's, or else the driver's.
  const CUlaunchConfig& config;
};

// In this header only so that Remember can be inlined.
namespace history {

inline constexpr uint64_t kKept = 16;

// A launch as words, which threads may overwrite while it is read. `number` tells whether one did.
struct alignas(64) Slot {
  enum Word : uint8_t { kHandle, kContext, kStream, kSharedAndWhat, kShape, kWords = kShape + 3 };
  using Words = std::array<uint64_t, kWords>;

  void Write(uint64_t launch, const Words& values) {
    number.store(0, std::memory_order_relaxed);
#pragma GCC unroll 8
    for (size_t i = 0; i < kWords; ++i) words[i].store(values[i], std::memory_order_release);
    number.store(launch, std::memory_order_release);
  }

  std::optional<Words> Read(uint64_t launch) const {
    if (number.load(std::memory_order_acquire) != launch) return std::nullopt;
    Words values{};
    for (size_t i = 0; i < kWords; ++i) values[i] = words[i].load(std::memory_order_acquire);
    return number == launch ? std::optional(values) : std::nullopt;
  }

  std::atomic<uint64_t> number{0};  // Counts from 1; 0 if the slot is empty.
  std::array<std::atomic<uint64_t>, kWords> words{};
};

inline constinit std::array<Slot, kKept> slots;
inline constinit std::atomic<uint64_t> launches{0};

// Two neighbours in memory take one load.
inline uint64_t Pair(unsigned low, unsigned high) { return low | uint64_t{high} << 32; }

inline Slot::Words Pack(const Launched& launch, const ThreadState& thread) {
  const CUlaunchConfig& c = launch.config;
  return {Address(launch.handle),        Address(thread.context.handle),
          StreamKey(c.hStream, thread),  Pair(c.sharedMemBytes, static_cast<unsigned>(launch.what)),
          Pair(c.gridDimX, c.gridDimY),  Pair(c.gridDimZ, c.blockDimX),
          Pair(c.blockDimY, c.blockDimZ)};
}

// The only thread that has launched so far, if there is just one.
inline constinit std::atomic<const ThreadState*> sole_launcher{nullptr};

uint64_t TakeSharedNumber(const ThreadState& thread);

// An atomic addition would be a fifth of what the runtime adds to a launch.
[[gnu::always_inline]] inline uint64_t TakeNumber(const ThreadState& thread) {
  if (sole_launcher.load(std::memory_order_relaxed) != &thread) [[unlikely]]
    return TakeSharedNumber(thread);
  const uint64_t number = launches.load(std::memory_order_relaxed) + 1;
  launches.store(number, std::memory_order_relaxed);
  return number;
}

}  // namespace history

// Takes no lock. `thread` is this one.
[[gnu::always_inline]] inline void Remember(const Launched& launch, const ThreadState& thread) {
  using namespace history;
  const uint64_t number = TakeNumber(thread);
  slots[number % kKept].Write(number, Pack(launch, thread));
}

// Waits for a stream, or for all in the current context. What was launched before is then cleared.
Status Synchronize(std::optional<CUstream> stream);

// Between them, these explain the first fault of the process.
[[gnu::cold]] void ReportSuspects(Status fault) noexcept;
[[gnu::cold]] void ReportCulprit(Status fault, const Launched& launch);

}  // namespace mycudart
