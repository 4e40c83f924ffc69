// How many CPUs there are to be had.
#pragma once
#include <sched.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>

namespace mycudart {

// How many this thread's affinity and its control groups allow.
int AllowedCpus();

// How many of those it and our helper threads could have had lately, its own included. The first
// call only starts the measurement, and says all of them.
int IdleCpus();

// For a helper thread that ends or goes to sleep. Its own time must not make the CPUs look busy.
void NoteHelperCpuTime();

// The parts of those. `root` is put before each path under /proc and /sys.

// The tightest CPU quota of this process's control groups.
struct CpuQuota {
  int cpus = 0;  // Whole ones.
  std::string group;
};
std::optional<CpuQuota> FindCpuQuota(const std::string& root = "");

// Running totals, in seconds. They are only of this process's own CPUs and group, since a container
// may be shown the load of its whole host.
struct CpuTimes {
  double now = 0;
  double on_allowed = 0;  // For which the allowed CPUs were busy.
  double of_group = 0;    // That the group with the quota has used.
  double of_helpers = 0;
};
using Affinity = std::array<cpu_set_t, 8>;  // Room for the most CPUs that Linux can have.
CpuTimes ReadCpuTimes(const Affinity& affinity, const std::optional<CpuQuota>& quota,
                      const std::string& root = "");

int CountIdleCpus(const CpuTimes& before, const CpuTimes& after, int in_affinity,
                  const std::optional<CpuQuota>& quota);

}  // namespace mycudart
