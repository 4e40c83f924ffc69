#include "base/cpus.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/short_file.h"
#include "base/text.h"

namespace mycudart {
namespace {

// Version 2 has "max 100000" or "250000 100000" in one file; version 1 has -1 or 250000, and the
// period in a second file.
int QuotaOfGroup(const std::string& folder, bool version_1) {
  const std::string text = version_1 ? ReadShortFile(folder + "/cpu.cfs_quota_us") +
                                           ReadShortFile(folder + "/cpu.cfs_period_us")
                                     : ReadShortFile(folder + "/cpu.max");
  char* rest = nullptr;
  const long quota = std::strtol(text.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  return quota > 0 && period > 0 ? static_cast<int>(std::min<long>(quota / period, INT_MAX))
                                 : INT_MAX;
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  int least = INT_MAX;
  const std::string groups = ReadShortFile(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path".
  for (std::string_view lines = groups; !lines.empty();) {
    std::string_view path = TakeUntil(lines, '\n');
    TakeUntil(path, ':');
    const std::string_view controllers = TakeUntil(path, ':');
    if (!controllers.empty() && Concat(",", controllers, ",").find(",cpu,") == std::string::npos)
      continue;
    // Every ancestor's quota counts. In a container, the top folder is the container's own group.
    for (bool top = false; !top; path = path.substr(0, path.rfind('/'))) {
      top = path.find('/') == std::string_view::npos;
      least = std::min(least, QuotaOfGroup(Concat(root, "/sys/fs/cgroup/", controllers, path),
                                           /*version_1=*/!controllers.empty()));
    }
  }
  return least != INT_MAX ? std::optional(least) : std::nullopt;
}

int AllowedCpus() {
  static const int quota = CpuQuota().value_or(INT_MAX);
  std::array<cpu_set_t, 8> affinity{};  // Room for the most CPUs that Linux can have.
  if (sched_getaffinity(0, sizeof affinity, affinity.data()) != 0) return 1;
  return std::min(CPU_COUNT_S(sizeof affinity, affinity.data()), quota);
}

// The fourth field of /proc/loadavg is "running/existing", and the caller is one of the running.
int IdleCpus() {
  static const int online = get_nprocs();
  const std::string load = ReadShortFile("/proc/loadavg");
  const size_t field = load.rfind(' ', load.find('/')) + 1;
  return online - std::max(static_cast<int>(std::strtol(&load[field], nullptr, 10)) - 1, 0);
}

}  // namespace mycudart
