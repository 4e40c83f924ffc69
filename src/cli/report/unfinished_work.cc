#include "cli/report/unfinished_work.h"

#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "cli/report/gpu_order.h"
#include "symbols/kernel_name.h"
#include "trace/lines.h"

namespace mycudart::cli {

void UnfinishedWork::Add(const trace::Event& event, size_t process) {
  open_calls_.Add(event);
  if (process >= processes_.size()) processes_.resize(process + 1);
  auto& [id, lacks_kernels, names, launches, untimed_kernels] = processes_[process];
  id = event.process;
  if (const auto* start = event.As<trace::Process>())
    lacks_kernels = (start->flags & trace::Process::kSomeKernels) != 0;
  if (const auto* kernel = event.As<trace::KernelDefinition>()) names[kernel->id] = kernel->name;
  if (const auto* dropped = event.As<trace::Dropped>()) dropped_ += dropped->count;

  const auto* of_kernel = event.As<trace::Launch>();
  const trace::Submission* launch = of_kernel;
  if (launch == nullptr && !lacks_kernels) launch = event.As<trace::GraphLaunch>();
  if (launch != nullptr && launch->correlation != 0 && launch->HasReachedGpu()) {
    // Each GPU has a stream 0, and each thread a stream of its own there.
    const uint64_t owner = launch->stream == symbols::kPerThreadStream ? event.thread : 0;
    const uint64_t stream = HashTo(64, launch->device_plus_one << 32 | owner) ^ launch->stream;
    // Threads overtake each other by a few launches.
    auto place = launches.end();
    for (int steps = 0;
         steps < 4096 && place != launches.begin() && place[-1].correlation > launch->correlation;
         ++steps)
      --place;
    launches.insert(place,
                    {launch->correlation, event.time, stream,
                     of_kernel != nullptr ? static_cast<uint32_t>(of_kernel->kernel) : 0, false});
    if (of_kernel != nullptr) ++untimed_kernels;
  } else if (const auto* work = event.As<trace::GpuWork>(); work != nullptr && !launches.empty()) {
    const auto found =
        launches.front().correlation == work->correlation
            ? launches.begin()
            : std::ranges::lower_bound(launches, work->correlation, {}, &Launch::correlation);
    if (found != launches.end() && found->correlation == work->correlation &&
        !std::exchange(found->is_timed, true) && found->kernel != 0) {
      --untimed_kernels;
    }
  }
  while (!launches.empty() && (launches.front().is_timed || launches.size() > kMostPending))
    launches.pop_front();
}

std::map<uint64_t, std::vector<const UnfinishedWork::Launch*>> UnfinishedWork::FindStuck(
    const Process& process) {
  std::map<uint64_t, std::vector<const Launch*>> stuck;
  for (const Launch& launch : process.launches) {
    if (launch.is_timed) {
      stuck.erase(launch.stream);
    } else {
      stuck[launch.stream].push_back(&launch);
    }
  }
  return stuck;
}

std::vector<std::string> UnfinishedWork::Describe() const {
  std::multimap<uint64_t, std::string> lines;
  for (const Process& process : processes_) {
    for (const auto& [stream, launches] : FindStuck(process)) {
      // A stream runs in order, so it has got no further.
      const Launch* first = launches.front();
      const size_t count = launches.size();
      const auto name = process.names.find(first->kernel);
      lines.emplace(
          first->time,
          Concat(
              trace::DescribeTime(first->time),
              name != process.names.end() ? Printable(symbols::ShortName(name->second)) : "a graph",
              " was launched and not seen to end",
              count > 1 ? Concat(", nor ", Count(count - 1, "launch", "launches"), " behind it")
                        : "",
              "  [pid ", process.id, "]\n"));
    }
  }
  for (const auto& [thread, call] : open_calls_.entries())
    lines.emplace(call.time, trace::DescribeOpenCall(call));
  std::vector<std::string> sorted;
  sorted.reserve(lines.size());
  for (const auto& [time, line] : lines) sorted.push_back(line);
  return sorted;
}

uint64_t UnfinishedWork::CountDropped() const {
  uint64_t untimed = 0;
  for (const Process& process : processes_) {
    untimed += process.untimed_kernels;
    // A graph that its stream has got past may have had only host and event nodes.
    for (const auto& [stream, launches] : FindStuck(process))
      untimed += std::ranges::count(launches, 0U, &Launch::kernel);
  }
  return std::max(untimed, dropped_);
}

}  // namespace mycudart::cli
