#include "cli/perfetto.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "trace/describe.h"

namespace mycudart::cli {
namespace {

using nlohmann::json;

// The format has tracks only for threads, so streams get ids above any that Linux gives a thread.
constexpr uint64_t kFirstStreamTrack = 1 << 23;

double Microseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

}  // namespace

void PerfettoWriter::Write(const json& item) {
  out_ << (std::exchange(begun_, true) ? "," : kTimelineStart) << "\n"
       << item.dump(-1, ' ', false, json::error_handler_t::replace);
}

void PerfettoWriter::Finish() { out_ << (begun_ ? "" : kTimelineStart) << "\n]}\n" << std::flush; }

uint64_t PerfettoWriter::Track(uint32_t process, const std::string& name, uint64_t thread) {
  const auto [track, is_new] = tracks_.try_emplace(
      {process, name}, thread != 0 ? thread : kFirstStreamTrack + tracks_.size());
  if (is_new)
    Write({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", process},
           {"tid", track->second},
           {"args", {{"name", name}}}});
  return track->second;
}

void PerfettoWriter::Add(const trace::Event& event) {
  trace::ProcessModel& process = processes_[event.process];
  process.Apply(event, view_);
  if (std::holds_alternative<trace::Process>(event.record)) {
    Write({{"ph", "M"},
           {"name", "process_name"},
           {"pid", event.process},
           {"args", {{"name", process.name()}}}});
  }
  const std::string text = trace::Describe(event, process, view_);
  if (text.empty()) return;

  const uint64_t start = trace::StartOf(event);
  const auto put = [&](uint64_t track, std::string_view name, std::optional<uint64_t> duration) {
    json item = {{"ph", duration ? "X" : "i"}, {"name", name},
                 {"pid", event.process},       {"tid", track},
                 {"ts", Microseconds(start)},  {"args", {{"detail", text}}}};
    if (duration) item["dur"] = Microseconds(*duration);
    Write(item);
  };
  const auto thread = [&] {
    return Track(event.process, Concat("thread ", event.thread), event.thread);
  };
  // A slice on the thread that made it, and a mark on the stream that it went to.
  const auto put_launch = [&](const trace::Submission& launch, std::string_view name) {
    put(thread(), name, launch.duration);
    const std::string owner =
        launch.stream == trace::kPerThreadStream ? Concat(" of thread ", event.thread) : "";
    put(Track(event.process, process.Stream(launch.stream) + owner), name, std::nullopt);
  };

  if (const auto* launch = std::get_if<trace::Launch>(&event.record)) {
    put_launch(*launch, process.kernel(launch->kernel).signature.name);
  } else if (const auto* graph = std::get_if<trace::GraphLaunch>(&event.record)) {
    put_launch(*graph, process.Graph(graph->graph));
  } else if (const auto* span = std::get_if<trace::GpuSpan>(&event.record)) {
    put(Track(event.process, Concat("GPU ", span->device, ", ", process.Stream(span->stream))),
        process.kernel(span->kernel).signature.name, span->duration);
  } else if (const auto* call = std::get_if<trace::Call>(&event.record)) {
    put(thread(), call->name, call->duration);
  } else {
    put(thread(), text, std::nullopt);
  }
}

}  // namespace mycudart::cli
