#include "cli/report/timeline.h"

#include <set>

#include "base/text.h"
#include "cli/report/gpu_order.h"
#include "cli/report/memory_usage.h"
#include "cli/report/playback.h"
#include "cli/report/tracks.h"
#include "symbols/launch_text.h"
#include "trace/describe.h"
#include "trace/lines.h"

namespace mycudart::cli {
namespace {

// The tracks of one process: a group for its threads and its memory, and one for each of its GPUs.
class ProcessTimeline {
 public:
  ProcessTimeline(Tracks& tracks, const trace::View& view, size_t number)
      : tracks_(tracks), view_(view), number_(number) {}

  void Add(const trace::Event& event) {
    id_ = event.process;
    now_ = event.time;
    model_.Apply(event, view_);
    if (event.As<trace::Process>() != nullptr) tracks_.NameGroup(id_, model_.name());
    const uint64_t before = memory_.on_device();
    memory_.Add(event, model_);
    if (memory_.on_device() != before)
      tracks_.WriteCounter(id_, "device memory", "bytes", now_, memory_.on_device());
    if (launch_calls_.Hides(event, model_, view_)) return;

    if (const std::optional<GpuItem> item = GpuItem::Of(event)) {
      order_.Add(*item, now_, [this](const GpuItem& next) { WriteGpuItem(next); });
    } else if (const auto* begin = event.As<trace::RangeBegin>()) {
      open_ranges_[event.thread].insert(begin->id);
    } else if (const auto* end = event.As<trace::RangeEnd>()) {
      if (const auto& range = model_.ended_range()) WriteRange(end->id, *range);
    } else if (const std::string text = trace::Describe(event, model_, view_); !text.empty()) {
      WriteHostEvent(event, text);
    }
  }

  void Finish() {
    order_.Finish([this](const GpuItem& next) { WriteGpuItem(next); });
    const auto& open = model_.open_ranges();
    for (auto range = open.rbegin(); range != open.rend(); ++range)
      WriteRange(range->first, range->second);
  }

 private:
  uint64_t FlowOf(uint64_t correlation) const {
    return correlation != 0 ? uint64_t{number_} << 32 | static_cast<uint32_t>(correlation) : 0;
  }

  void WriteHostEvent(const trace::Event& event, const std::string& text) {
    const Track thread = tracks_.Named(id_, Concat("thread ", event.thread), event.thread);
    const uint64_t start = trace::StartOf(event);
    if (const auto* call = event.As<trace::Call>())
      return tracks_.WriteSlice(thread, call->name, start, now_, text);
    const auto* submission = event.As<trace::Submission>();
    if (submission == nullptr) return tracks_.WriteMark(thread, text, start, text);

    const auto* launch = event.As<trace::Launch>();
    const auto* graph = event.As<trace::GraphLaunch>();
    const auto* call = event.As<trace::DriverCall>();
    const std::string name = launch != nullptr  ? model_.kernel(launch->kernel).signature.name
                             : graph != nullptr ? model_.Graph(graph->graph)
                                                : std::string(call->name);
    tracks_.WriteSlice(thread, name, start, start + submission->duration, text, "flow_out",
                       FlowOf(submission->correlation));
    // With no arrow to the GPU, a mark shows which stream it went to.
    if (call != nullptr || submission->correlation != 0) return;
    const std::string owner =
        submission->stream == symbols::kPerThreadStream ? Concat(" of thread ", event.thread) : "";
    tracks_.WriteMark(tracks_.Named(id_, model_.Stream(submission->stream) + owner), name, start,
                      text);
  }

  // One that ends before a later one of its thread does would not nest.
  void WriteRange(uint64_t id, const trace::ProcessModel::Range& range) {
    std::set<uint64_t>& open = open_ranges_[range.thread];
    const bool nests = !open.empty() && *open.rbegin() == id;
    open.erase(id);
    if (view_.ShowsOnlyKernels()) return;
    const Track track = nests ? tracks_.Named(id_, Concat("NVTX, thread ", range.thread))
                              : tracks_.Free(id_, "NVTX, overlapping", range.start, now_);
    tracks_.WriteSlice(track, range.name, range.start, now_, "");
  }

  void WriteGpuItem(const GpuItem& item) {
    const auto write = [&](uint64_t group, const std::string& track, std::string_view name,
                           std::string_view detail) {
      tracks_.WriteSlice(tracks_.Free(group, track, item.start, item.end), name, item.start,
                         item.end, detail, "flow_in", FlowOf(item.correlation));
    };
    if (item.kind == GpuItem::kKernel ? !model_.kernel(item.kernel).shown
                                      : view_.ShowsOnlyKernels())
      return;
    if (item.kind == GpuItem::kCompilation) return write(id_, "PTX compiler", "compiling", "");
    if (item.kind == GpuItem::kGpuFault) return write(id_, "managed memory", "page fault", "");
    if (item.kind == GpuItem::kHostFault) return;

    const auto [gpu, is_new] = gpus_.try_emplace(item.device);
    if (is_new)
      gpu->second =
          tracks_.NewGroup(Concat("GPU ", item.device, " of ", model_.name(), " (", id_, ")"));
    const std::string stream = model_.Stream(item.stream);
    if (item.kind == GpuItem::kKernel)
      return write(gpu->second, stream, model_.kernel(item.kernel).signature.name,
                   item.in_graph ? "in a graph" : "");
    const trace::Transfer transfer = item.transfer();
    write(gpu->second,
          transfer.IsFromHost() ? "copies to the GPU"
          : transfer.IsToHost() ? "copies from the GPU"
                                : "copies and memsets on the GPU",
          trace::DescribeTransfer(transfer), stream);
  }

  Tracks& tracks_;
  const trace::View& view_;
  size_t number_;
  uint32_t id_ = 0;
  uint64_t now_ = 0;
  trace::ProcessModel model_;
  trace::LaunchCallFilter launch_calls_;
  MemoryUsage memory_;
  GpuOrder order_{/*lateness=*/1'000'000'000};  // What is later only takes another track.
  std::map<uint16_t, uint64_t> gpus_;
  std::unordered_map<uint32_t, std::set<uint64_t>> open_ranges_;  // By thread.
};

}  // namespace

void WriteTimeline(Playback& playback, std::ostream& out) {
  Tracks tracks(out);
  std::deque<ProcessTimeline> processes;
  playback.Replay([&](const trace::Event& event, size_t process) {
    while (process >= processes.size())
      processes.emplace_back(tracks, playback.view(), processes.size());
    processes[process].Add(event);
  });
  for (ProcessTimeline& process : processes) process.Finish();
  tracks.Finish();
}

}  // namespace mycudart::cli
