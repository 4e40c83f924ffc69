#pragma once
#include <sched.h>

namespace mycudart::bench {

// Keeps this thread, and the threads and processes that it starts, to some of its CPUs.
class Affinity {
 public:
  static int Cpus() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CPU_COUNT(&allowed);
  }

  // The last ones, since the first tends to get the interrupts.
  explicit Affinity(int cpus) {
    sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t some{};
    for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && CPU_COUNT(&some) < cpus; --cpu) {
      if (CPU_ISSET(cpu, &before_)) CPU_SET(cpu, &some);
    }
    sched_setaffinity(0, sizeof some, &some);
  }
  Affinity(const Affinity&) = delete;
  Affinity& operator=(const Affinity&) = delete;
  ~Affinity() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

}  // namespace mycudart::bench
