#include "layers/queue/admission_policy.h"

#include <ctime>

namespace mycudart::layers::queue {
namespace {

// Calls are counted for this long, or for one tick of the clock if that is longer.
constexpr AdmissionPolicy::Duration kWindow = std::chrono::milliseconds(3);

}  // namespace

AdmissionPolicy::Duration AdmissionPolicy::CoarseNow() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

AdmissionPolicy::AdmissionPolicy(const Machine& machine) : machine_(machine) {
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
  // The worker may fall asleep again within a window, as it does in a trial without the queue.
  if (++calls_in_window_ % kCallsToWake != 0) return Admission::kSparse;
  if (now < cpus_known_until_.load()) return Admission::kQueued;
  // The caller's own CPU is one of each.
  const Admission admission = machine_.allowed_cpus() < 2 ? Admission::kOneCpu
                              : machine_.idle_cpus() < 2  ? Admission::kBusyCpus
                                                          : Admission::kQueued;
  if (admission == Admission::kQueued) {
    cpus_known_until_ = now + kCpusStayAsTheyAre;
  } else {
    Pause(kCpusStayAsTheyAre, admission);
  }
  return admission;
}

}  // namespace mycudart::layers::queue
