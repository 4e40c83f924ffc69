#include "recorder/stopwatch.h"

#include <algorithm>

#include "base/short_file.h"

namespace mycudart::recorder {

void Stopwatch::Calibrate() {
  // The kernel uses the counter only if it is steady, and alike on all CPUs.
  counts_cycles_ =
      ReadShortFile("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n";
  first_ = ReadBoth();
}

// The best of a few tries, since the thread may lose its CPU between the readings.
Stopwatch::Instant Stopwatch::ReadBoth() {
  Instant best{};
  uint64_t least = UINT64_MAX;
  for (int tries = 0; tries < 3; ++tries) {
    const uint64_t before = Ticks();
    const uint64_t clock = trace::Now();
    const uint64_t taken = Ticks() - before;
    if (taken < least) best = {before + taken / 2, clock};
    least = std::min(least, taken);
  }
  return best;
}

void Stopwatch::Anchor() {
  const Instant last = anchor_.clock != 0 ? anchor_ : first_;
  anchor_ = ReadBoth();
  if (anchor_.ticks > last.ticks)
    tick_ = static_cast<double>(anchor_.clock - last.clock) /
            static_cast<double>(anchor_.ticks - last.ticks);
}

}  // namespace mycudart::recorder
