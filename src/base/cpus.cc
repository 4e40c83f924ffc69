#include "base/cpus.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "base/mutex.h"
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

constinit std::atomic<double> helper_seconds{0};

double SecondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double TakeNumber(std::string_view& words) {
  return std::strtod(std::string(TakeUntil(words, ' ')).c_str(), nullptr);
}

// A line is "cpu3 user nice system idle iowait irq softirq steal ...", in clock ticks.
double BusySeconds(std::string_view lines, const Affinity& affinity) {
  double ticks = 0;
  for (TakeUntil(lines, '\n'); lines.starts_with("cpu");) {
    std::string_view words = TakeUntil(lines, '\n').substr(3);
    const auto cpu = static_cast<size_t>(TakeNumber(words));
    if (!CPU_ISSET_S(cpu, sizeof affinity, affinity.data())) continue;
    for (const bool is_busy : {true, true, true, false, false, true, true, true}) {
      const double field = TakeNumber(words);
      if (is_busy) ticks += field;
    }
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// Version 1 has nanoseconds in a file of its own. In version 2, cpu.stat begins "usage_usec 1200".
double UsedSeconds(const std::string& group) {
  const std::string nanoseconds = ReadShortFile(group + "/cpuacct.usage");
  if (!nanoseconds.empty()) return 1e-9 * std::strtod(nanoseconds.c_str(), nullptr);
  const std::string statistics = ReadShortFile(group + "/cpu.stat");
  std::string_view words = statistics;
  return TakeUntil(words, ' ') == "usage_usec" ? 1e-6 * TakeNumber(words) : 0;
}

const std::optional<CpuQuota>& OwnQuota() {
  static const auto* const quota = new std::optional(FindCpuQuota());
  return *quota;
}

Affinity OwnAffinity() {
  Affinity affinity{};
  if (sched_getaffinity(0, sizeof affinity, affinity.data()) != 0) CPU_SET(0, affinity.data());
  return affinity;
}

int CountOf(const Affinity& affinity) { return CPU_COUNT_S(sizeof affinity, affinity.data()); }

}  // namespace

std::optional<CpuQuota> FindCpuQuota(const std::string& root) {
  CpuQuota least{INT_MAX, ""};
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
      std::string group = Concat(root, "/sys/fs/cgroup/", controllers, path);
      const int cpus = QuotaOfGroup(group, /*version_1=*/!controllers.empty());
      if (cpus < least.cpus) least = {cpus, std::move(group)};
    }
  }
  return least.cpus != INT_MAX ? std::optional(least) : std::nullopt;
}

CpuTimes ReadCpuTimes(const Affinity& affinity, const std::optional<CpuQuota>& quota,
                      const std::string& root) {
  return {SecondsOn(CLOCK_MONOTONIC), BusySeconds(ReadShortFile(root + "/proc/stat"), affinity),
          quota ? UsedSeconds(quota->group) : 0, helper_seconds};
}

int CountIdleCpus(const CpuTimes& before, const CpuTimes& after, int in_affinity,
                  const std::optional<CpuQuota>& quota) {
  const auto left_of = [&](int cpus, double CpuTimes::* total) {
    const double used = after.*total - before.*total - (after.of_helpers - before.of_helpers);
    const long others = std::lround(used / (after.now - before.now)) - 1;  // One is the caller.
    return cpus - static_cast<int>(std::clamp<long>(others, 0, cpus));
  };
  const int idle = left_of(in_affinity, &CpuTimes::on_allowed);
  return quota ? std::min(idle, left_of(quota->cpus, &CpuTimes::of_group)) : idle;
}

int AllowedCpus() {
  const std::optional<CpuQuota>& quota = OwnQuota();
  return std::min(CountOf(OwnAffinity()), quota ? quota->cpus : INT_MAX);
}

int IdleCpus() {
  // The kernel counts in hundredths of a second, and on a large machine takes a while to tell.
  constexpr double kShortestPeriod = 0.1;
  constexpr double kReadingsInAPeriod = 200;
  static constinit struct {
    Mutex mutex;
    Affinity affinity{};
    CpuTimes times;
    double next_reading = 0;
    int idle = 0;
  } last;
  const Affinity affinity = OwnAffinity();
  const std::scoped_lock lock(last.mutex);
  const bool is_comparable = CPU_EQUAL_S(sizeof affinity, affinity.data(), last.affinity.data());
  if (SecondsOn(CLOCK_MONOTONIC) < last.next_reading)
    return is_comparable ? last.idle : AllowedCpus();
  const CpuTimes times = ReadCpuTimes(affinity, OwnQuota());
  last.idle = is_comparable ? CountIdleCpus(last.times, times, CountOf(affinity), OwnQuota())
                            : AllowedCpus();
  last.affinity = affinity;
  last.times = times;
  const double reading = SecondsOn(CLOCK_MONOTONIC) - times.now;
  last.next_reading = times.now + std::max(kShortestPeriod, kReadingsInAPeriod * reading);
  return last.idle;
}

void NoteHelperCpuTime() {
  static constinit thread_local double noted = 0;
  const double total = SecondsOn(CLOCK_THREAD_CPUTIME_ID);
  helper_seconds += total - std::exchange(noted, total);
}

}  // namespace mycudart
