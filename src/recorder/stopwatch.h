// Times launches with the CPU's counter, which takes half as long to read as the clock does. Two
// readings of the clock would be most of what recording adds to a launch.
#pragma once
#include <x86intrin.h>

#include <cstdint>

#include "trace/record.h"

namespace mycudart::recorder {

// One for each thread.
class Stopwatch {
 public:
  // To be called before any other use.
  static void Calibrate();

  static uint64_t Ticks() {
    if (counts_cycles_) [[likely]]
      return __rdtsc();
    return trace::Now();
  }

  struct Span {
    uint64_t start;  // On the clock of trace::Now, to within about 100 ns.
    uint64_t duration;
  };
  Span Since(uint64_t start_ticks) {
    const uint64_t end_ticks = Ticks();
    if (end_ticks - anchor_.ticks > kTicksBetweenAnchors) [[unlikely]]
      Anchor();
    const auto nanoseconds = [this](uint64_t ticks) {
      return static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(ticks)) * tick_);
    };
    return {anchor_.clock + nanoseconds(start_ticks - anchor_.ticks),
            static_cast<uint64_t>(nanoseconds(end_ticks - start_ticks))};
  }

 private:
  static constexpr uint64_t kTicksBetweenAnchors = 1 << 21;  // About a millisecond.

  // A reading of both at once.
  struct Instant {
    uint64_t ticks;
    uint64_t clock;
  };
  static Instant ReadBoth();
  [[gnu::cold]] void Anchor();

  static constinit inline bool counts_cycles_ = false;
  static constinit inline Instant first_{};
  Instant anchor_{};
  double tick_ = 1;  // In nanoseconds.
};

}  // namespace mycudart::recorder
