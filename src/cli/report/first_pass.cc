#include "cli/report/first_pass.h"

namespace mycudart::cli {

void FirstPass::Add(const trace::Event& event, const trace::View& view) {
  end = event.time;
  if (const auto* launch = event.As<trace::Launch>()) {
    if (launch->site != 0) kernel_at_site.try_emplace(launch->site, launch->kernel);
    return AddLaunch(launches[launch->kernel], event, *launch);
  }
  if (const auto* work = event.As<trace::GpuWork>()) {
    has_gpu_work = true;
    lateness = std::max(lateness, event.time - std::min(event.time, work->start));
    if (const auto* span = event.As<trace::GpuSpan>())
      return kernels[span->kernel].Add(span->duration);
  }
  if (const auto* fault = event.As<trace::PageFault>())
    lateness = std::max(lateness, event.time - std::min(event.time, fault->start));
  model.Apply(event, view);
  if (memory.Add(event, model)) warm_up.NoteFirst(event.time);
  if (event.As<trace::Process>() != nullptr) start = event.time;
  has_ranges |= event.As<trace::RangeBegin>() != nullptr;
  is_window |= event.As<trace::WindowOpens>() != nullptr;
  calls_profiler |= event.As<trace::ProfilerSwitch>() != nullptr;
  if (const auto* graph = event.As<trace::GraphLaunch>()) {
    model.Graph(graph->graph);  // This numbers it, if the recording is an older one.
    AddLaunch(graph_launches[graph->graph], event, *graph);
  } else if (const auto* copy = event.As<trace::GpuTransfer>()) {
    Copies& alike = copies[{copy->transfer.from, copy->transfer.to}];
    alike.durations.Add(copy->duration);
    alike.bytes += copy->transfer.bytes;
  } else if (const auto* call = event.As<trace::Call>()) {
    AddCall(call->name, call->duration);
  } else if (const auto* driver_call = event.As<trace::DriverCall>()) {
    AddCall(driver_call->name, driver_call->duration);
  }
}

void FirstPass::AddLaunch(Durations& durations, const trace::Event& event,
                          const trace::Submission& launch) {
  durations.Add(launch.duration);
  warm_up.NoteLaunch();
  if (durations.count() == 1) warm_up.NoteFirst(event.time);
}

void FirstPass::AddCall(std::string_view name, uint64_t duration) {
  auto row = calls.find(name);
  if (row == calls.end()) row = calls.emplace(name, Durations()).first;
  row->second.Add(duration);
}

}  // namespace mycudart::cli
