#include "cli/report/ending.h"

#include <map>
#include <utility>

#include "base/text.h"
#include "cli/report/gpu_order.h"
#include "trace/kernel_name.h"
#include "trace/lines.h"

namespace mycudart::cli {

void Ending::Add(const trace::Event& event, size_t process) {
  open_calls_.Add(event);
  if (process >= processes_.size()) processes_.resize(process + 1);
  auto& [id, names, launches, untimed] = processes_[process];
  id = event.process;
  if (const auto* kernel = event.As<trace::KernelDefinition>()) names[kernel->id] = kernel->name;
  if (const auto* dropped = event.As<trace::Dropped>()) dropped_ += dropped->count;

  if (const auto* launch = event.As<trace::Launch>();
      launch != nullptr && launch->correlation != 0 && launch->HasReachedGpu()) {
    // Threads overtake each other by a few launches.
    auto place = launches.end();
    for (int steps = 0;
         steps < 4096 && place != launches.begin() && place[-1].correlation > launch->correlation;
         ++steps)
      --place;
    launches.insert(place, {launch->correlation, event.time, launch->stream,
                            static_cast<uint32_t>(launch->kernel), false});
    ++untimed;
  } else if (const auto* span = event.As<trace::GpuSpan>(); span != nullptr && !launches.empty()) {
    const auto found =
        launches.front().correlation == span->correlation
            ? launches.begin()
            : std::ranges::lower_bound(launches, span->correlation, {}, &Launch::correlation);
    if (found != launches.end() && found->correlation == span->correlation &&
        !std::exchange(found->is_timed, true)) {
      --untimed;
    }
  }
  while (!launches.empty() && (launches.front().is_timed || launches.size() > kMostPending))
    launches.pop_front();
}

std::vector<std::string> Ending::Describe() const {
  std::multimap<uint64_t, std::string> lines;
  for (const Process& process : processes_) {
    // A stream runs in order, so it has got no further than the first of its last untimed launches.
    std::map<uint64_t, std::pair<const Launch*, uint64_t>> stuck;
    for (const Launch& launch : process.launches) {
      if (launch.is_timed) {
        stuck.erase(launch.stream);
      } else {
        ++stuck.try_emplace(launch.stream, &launch, 0).first->second.second;
      }
    }
    for (const auto& [stream, run] : stuck) {
      const auto& [first, count] = run;
      const auto name = process.names.find(first->kernel);
      lines.emplace(
          first->time,
          Concat(trace::DescribeTime(first->time),
                 name != process.names.end()
                     ? Printable(trace::ReadableName(trace::ReadSignature(name->second, {}).name))
                     : "a kernel",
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

uint64_t Ending::CountDropped() const {
  uint64_t untimed = 0;
  for (const Process& process : processes_) untimed += process.untimed;
  return std::max(untimed, dropped_);
}

}  // namespace mycudart::cli
