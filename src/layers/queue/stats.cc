#include "layers/queue/stats.h"

#include <algorithm>
#include <numeric>

#include "base/guarded.h"
#include "base/log.h"
#include "base/text.h"
#include "driver/traits.h"
#include "layers/counters.h"

namespace mycudart::layers::queue {
namespace {

// By Admission.
constexpr std::array<const char*, static_cast<size_t>(Admission::kCount)> kReasons = {
    "",
    "the queue was off",
    "they were the first of their kernel and shape",
    "the queue does not take their stream, context or attributes",
    "a stream was being captured",
    "other threads were using the queue",
    "they came too far apart",
    "the program has only one CPU",
    "CPUs were busy",
    "the program was measured to be faster without the queue"};

}  // namespace

void QueueStats::CountWait(std::string_view function) {
  const std::scoped_lock lock(mutex_);
  Guarded([&] { ++waits_[driver::BaseName(function)]; });
}

void QueueStats::Print() {
  const uint64_t queued = counters[mycudartLaunchesHeld];
  const uint64_t staged = counters[mycudartCopiesStaged];
  const uint64_t passed = std::accumulate(passed_.begin(), passed_.end(), uint64_t{0});
  const uint64_t reused = counters[mycudartAllocationsReused];
  const uint64_t pinned = counters[mycudartAllocationsPinned];
  if (queued + passed + staged + reused + pinned == 0) return;
  Log(LogLevel::kError,
      Concat("queued ", WithCommas(queued), " of ", Count(queued + passed, "launch", "launches"),
             ", replayed ", WithCommas(counters[mycudartLaunchesReplayed]),
             " of those in graphs, and staged ", Count(staged, "copy", "copies")));
  if (reused + pinned != 0) {
    Log(LogLevel::kError,
        Concat("took ", Count(reused, "allocation", "allocations"), " from the cache, and pinned ",
               WithCommas(pinned), " in huge pages"));
  }

  std::string line;
  if (passed != 0) {
    const auto* most = std::ranges::max_element(passed_, {}, [](auto& n) { return n.load(); });
    line = Concat(WithCommas(*most), " not queued because ", kReasons[most - passed_.data()]);
  }
  const std::scoped_lock lock(mutex_);
  uint64_t waits = 0;
  for (const auto& [function, count] : waits_) waits += count;
  if (waits != 0) {
    const auto most = std::ranges::max_element(waits_, {}, [](auto& wait) { return wait.second; });
    line += Concat(line.empty() ? "" : "; ", Count(waits, "wait", "waits"),
                   " for the queue, most by ", most->first);
  }
  if (!line.empty()) Log(LogLevel::kError, line);
  for (const auto& [function, count] : waits_)
    Log(LogLevel::kInfo, Concat("  ", Count(count, "wait", "waits"), " by ", function));
}

}  // namespace mycudart::layers::queue
