// Whether calls should be queued just now. If not, they pass straight through.
#pragma once
#include <atomic>
#include <chrono>

#include "base/cpus.h"
#include "layers/queue/stats.h"

namespace mycudart::layers::queue {

// Any thread may use it. Its answers affect only speed, so its races are harmless.
class AdmissionPolicy {
 public:
  using Duration = std::chrono::nanoseconds;

  // What it knows of the machine. The defaults are the real one.
  struct Machine {
    Duration (*now)() = CoarseNow;
    int (*allowed_cpus)() = AllowedCpus;
    int (*idle_cpus)() = IdleCpus;
  };

  explicit AdmissionPolicy(const Machine& machine);

  // kQueued, unless it is paused.
  Admission Check() {
    const Duration until = paused_until_.load(std::memory_order_relaxed);
    if (until == Duration::zero()) return Admission::kQueued;
    if (!IsTimeToLook() || machine_.now() < until) return why_.load(std::memory_order_relaxed);
    paused_until_ = Duration::zero();
    return Admission::kQueued;
  }

  void Pause(std::chrono::nanoseconds duration, Admission why) {
    why_ = why;
    paused_until_ = machine_.now() + duration;
  }

  // To be asked for each call that finds the worker asleep. kQueued if it is worth waking: calls
  // come close together and it can have a CPU to itself. On a shared one, each wait for it could
  // cost a time slice.
  Admission CheckWaking();

 private:
  // As a rule it ticks every few milliseconds, and is five times as quick to read as an exact
  // clock.
  static Duration CoarseNow();

  // Even that clock would be a good part of what a call that passes through costs.
  bool IsTimeToLook() {
    const unsigned checks = checks_.load(std::memory_order_relaxed) + 1;
    checks_.store(checks, std::memory_order_relaxed);
    return checks % 8 == 0;
  }

  const Machine machine_;
  std::atomic<Duration> paused_until_{};
  std::atomic<unsigned> checks_{0};
  std::atomic<Admission> why_{Admission::kOneCpu};
  std::atomic<Duration> window_end_{};
  std::atomic<int> calls_in_window_{0};
  std::atomic<Duration> cpus_known_until_{};
};

}  // namespace mycudart::layers::queue
