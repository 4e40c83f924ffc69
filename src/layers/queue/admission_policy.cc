#include "layers/queue/admission_policy.h"

#include <algorithm>
#include <ctime>

namespace mycudart::layers::queue {
namespace {

// Calls are counted for this long, or for one tick of the clock if that is longer.
constexpr AdmissionPolicy::Duration kWindow = std::chrono::milliseconds(3);

AdmissionPolicy::Duration AskCoarseClock(int (*ask)(clockid_t, timespec*)) {
  timespec time{};
  ask(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + AdmissionPolicy::Duration(time.tv_nsec);
}

}  // namespace

AdmissionPolicy::Duration AdmissionPolicy::CoarseNow() { return AskCoarseClock(clock_gettime); }

AdmissionPolicy::Duration AdmissionPolicy::CoarseTick() { return AskCoarseClock(clock_getres); }

AdmissionPolicy::AdmissionPolicy(const Machine& machine)
    : machine_(machine),
      calls_of_a_loop_(
          static_cast<int>(std::max(machine.tick, kWindow) / std::chrono::microseconds(6))) {
  machine_.idle_cpus();  // Starts its measurement.
}

Admission AdmissionPolicy::CheckWaking() {
  constexpr int kCallsToWake = 16;  // So that a short loop pays nothing for the queue.
  constexpr auto kCpusStayAsTheyAre = std::chrono::milliseconds(50);
  const Duration now = machine_.now();
  if (now >= window_end_.load()) {
    window_end_ = now + kWindow;
    calls_in_window_ = 0;
  }
  const int calls = ++calls_in_window_;
  if (calls == kCallsToWake && now >= cpus_known_until_.load()) {
    // The caller's own CPU is one of each.
    if (machine_.allowed_cpus() < 2) {
      Pause(kCpusStayAsTheyAre, Admission::kOneCpu);
      return Admission::kOneCpu;
    }
    are_cpus_busy_ = machine_.idle_cpus() < 2;
    cpus_known_until_ = now + kCpusStayAsTheyAre;
  }
  // The worker may fall asleep again within a window, as it does in a trial without the queue.
  if (calls % (are_cpus_busy_ ? calls_of_a_loop_ : kCallsToWake) == 0) return Admission::kQueued;
  return are_cpus_busy_ ? Admission::kBusyCpus : Admission::kSparse;
}

}  // namespace mycudart::layers::queue
