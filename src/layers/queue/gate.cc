#include "layers/queue/gate.h"

#include <ctime>

#include "base/cpus.h"

namespace mycudart::layers::queue {

Gate::Duration Gate::Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

bool Gate::IsWorthWaking() {
  constexpr int kCallsToWake = 8;
  constexpr auto kCpusStayAsTheyAre = std::chrono::milliseconds(50);
  const Duration now = Now();
  if (tick_.exchange(now) != now) calls_in_tick_ = 0;
  if (++calls_in_tick_ != kCallsToWake) return false;
  if (now < cpus_known_until_.load()) return true;
  // The caller's own CPU is one of each.
  const bool has_one = AllowedCpus() < 2;
  if (has_one || IdleCpus() < 2) {
    Pause(kCpusStayAsTheyAre, has_one ? Verdict::kOneCpu : Verdict::kBusyCpus);
    return false;
  }
  cpus_known_until_ = now + kCpusStayAsTheyAre;
  return true;
}

}  // namespace mycudart::layers::queue
