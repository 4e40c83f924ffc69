// How many CPUs there are to be had.
#pragma once
#include <optional>
#include <string>

namespace mycudart {

// How many this thread's affinity and its control groups allow.
int AllowedCpus();

// How many of the machine's no other thread is using right now. It takes some 20 µs to find out.
int IdleCpus();

// The tightest CPU quota of this process's control groups, in whole CPUs. `root` is put before
// each path under /proc and /sys.
std::optional<int> CpuQuota(const std::string& root = "");

}  // namespace mycudart
