#include "layers/queue/gate.h"

#include <ctime>

#include "base/cpus.h"

namespace mycudart::layers::queue {

Gate::Duration Gate::Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

Gate::Gate() {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  calls_of_a_loop_ = static_cast<int>(Duration(tick.tv_nsec) / std::chrono::microseconds(6));
}

Verdict Gate::CheckWaking() {
  constexpr int kCallsToWake = 8;
  constexpr auto kCpusStayAsTheyAre = std::chrono::milliseconds(50);
  const Duration now = Now();
  if (tick_.exchange(now) != now) calls_in_tick_ = 0;
  const int calls = ++calls_in_tick_;
  if (calls == kCallsToWake && now >= cpus_known_until_.load()) {
    // The caller's own CPU is one of each.
    if (AllowedCpus() < 2) {
      Pause(kCpusStayAsTheyAre, Verdict::kOneCpu);
      return Verdict::kOneCpu;
    }
    are_cpus_busy_ = IdleCpus() < 2;
    cpus_known_until_ = now + kCpusStayAsTheyAre;
  }
  if (calls == (are_cpus_busy_ ? calls_of_a_loop_ : kCallsToWake)) return Verdict::kQueued;
  return are_cpus_busy_ ? Verdict::kBusyCpus : Verdict::kSparse;
}

}  // namespace mycudart::layers::queue
