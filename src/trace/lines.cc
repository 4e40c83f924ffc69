#include "trace/lines.h"

#include <cstdio>
#include <utility>

#include "base/text.h"
#include "driver/traits.h"
#include "trace/describe.h"

namespace mycudart::trace {
namespace {

// The others, such as loads and allocations, are for the summary and the timeline.
bool HasLine(const DriverCall& call) {
  const driver::Traits traits = driver::TraitsOf(call.name);
  return traits.IsTransfer() || traits.Is(driver::Kind::kWait, driver::Kind::kHostFunction);
}

}  // namespace

bool IsTrivialQuery(const Call& call) {
  constexpr uint64_t kSlow = 1'000'000;
  return call.result == 0 && call.duration < kSlow &&
         HasAny(call.name,
                {"cudaGet", "cudaDeviceGet", "cudaStreamGet", "cudaPeekAt", "cudaSetDevice",
                 "IsCapturing", "cudaOccupancy", "GetAttributes", "GetVersion"});
}

bool LaunchCallFilter::Hides(const Event& event, const ProcessModel& process, const View& view) {
  if (!view.HidesKernels() && !process.lacks_kernels()) return false;
  const auto* launch = event.As<Launch>();
  if (launch != nullptr ? process.kernel(launch->kernel).shown
                        : event.As<GraphLaunch>() != nullptr && !view.ShowsOnlyKernels()) {
    latest_shown_[event.thread] = event.time;
  }
  const auto* call = event.As<Call>();
  return call != nullptr && HasAny(call->name, {"LaunchKernel", "LaunchCoop", "GraphLaunch"}) &&
         latest_shown_[event.thread] < StartOf(event);
}

std::string DescribeTime(uint64_t nanoseconds) {
  char time[32];
  std::snprintf(time, sizeof time, "%10.3fms  ", static_cast<double>(nanoseconds) / 1e6);
  return time;
}

std::string DescribeOpenCall(const OpenCalls::Entry& call) {
  return Concat(DescribeTime(call.time), Printable(call.names.front()), " never returned",
                call.names.size() > 1 ? " from " + Printable(call.names.back()) : "", "  [pid ",
                call.process, ", thread ", call.thread, "]\n");
}

std::string LineFormatter::Format(const Event& event) {
  auto& [process, launch_calls, asked] = processes_[event.process];
  process.Apply(event, view_);
  const auto* driver_call = event.As<DriverCall>();
  if (launch_calls.Hides(event, process, view_) ||
      (driver_call != nullptr && !HasLine(*driver_call)))
    return {};
  if (const auto* call = event.As<Call>(); call != nullptr && !view_.full &&
                                           IsTrivialQuery(*call) &&
                                           !asked.emplace(call->name).second) {
    std::string others = queries_.process != event.process ? Flush() : "";
    Fold(event, *call, process);
    return others;
  }
  const std::string text = Describe(event, process, view_);
  if (text.empty()) return {};
  const std::string queries = Flush();
  return queries + Line(event.process, StartOf(event), text);
}

void LineFormatter::Fold(const Event& event, const Call& call, ProcessModel& process) {
  if (queries_.count++ == 0) {
    queries_.process = event.process;
    queries_.start = StartOf(event);
    queries_.first = Describe(event, process, view_);
  }
  queries_.duration += call.duration;
  ++queries_.counts[std::string(call.name)];
}

std::string LineFormatter::Flush() {
  if (queries_.count == 0) return {};
  const Queries queries = std::exchange(queries_, {});
  if (queries.count == 1) return Line(queries.process, queries.start, queries.first);
  std::string text = Concat(queries.count, " queries:");
  for (const auto& [name, count] : queries.counts)
    text += Concat(text.ends_with(':') ? " " : ", ", count, " ", name);
  return Line(queries.process, queries.start,
              Concat(text, "  ", DescribeDuration(queries.duration)));
}

std::string LineFormatter::Line(uint32_t process, uint64_t time, std::string_view text) {
  if (first_process_ == 0) first_process_ = process;
  return Concat(DescribeTime(time), process != first_process_ ? Concat("[pid ", process, "] ") : "",
                Printable(text), "\n");
}

}  // namespace mycudart::trace
