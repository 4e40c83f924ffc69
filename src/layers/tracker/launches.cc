// Launches of kernels and graphs.
#include "base/guarded.h"
#include "base/log.h"
#include "base/text.h"
#include "dl/driver_users.h"
#include "layers/caller.h"
#include "layers/families.h"
#include "layers/tracker/graphs.h"
#include "layers/tracker/launch_entry.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/steps.h"
#include "layers/tracker/wrappers.h"
#include "symbols/kernel_name.h"
#include "symbols/launch_text.h"

namespace mycudart::layers::tracker {
namespace {

// Whether something in the process can begin a capture past the layers.
constinit std::atomic<bool> can_be_bypassed{false};

// Of an image that we have not chosen, only the architecture is known. The driver may have compiled
// it from PTX, so it is not called a cubin.
std::string NameImage(KernelRecord& kernel, int device) {
  if (const char* chosen = kernel.On(device).image) return chosen;
  int architecture = 0;
  const Status status =
      GetAttribute(below, kernel, device, CU_FUNC_ATTRIBUTE_BINARY_VERSION, &architecture);
  return status.ok() ? Concat("sm_", architecture) : "";
}

const trace::KnownKernel* Define(KernelRecord* kernel, int device) {
  if (kernel == nullptr) return Recorder()->define_kernel("(unknown kernel)", "", nullptr);
  const auto parameters = device >= 0 ? GetParameters(below, *kernel) : std::nullopt;
  if (!parameters) return Recorder()->define_kernel(kernel->name.load(), "", nullptr);
  const std::span<const image::Parameter> layout = *parameters;
  return kernel->On(device).traced =
             Recorder()->define_kernel(kernel->name.load(), NameImage(*kernel, device), &layout);
}

// Null if memory has run out.
const trace::KnownKernel* Identify(KernelRecord* kernel, int device) {
  const KernelRecord::OnDevice* on_device = kernel != nullptr ? kernel->on_device.Get() : nullptr;
  const trace::KnownKernel* known = nullptr;
  if (on_device != nullptr && device >= 0)
    known = on_device[device].traced.load(std::memory_order_acquire);
  if (known == nullptr) Guarded([&] { known = Define(kernel, device); });
  return known;
}

// What the recorder is told of any launch.
trace::LaunchReport ReportOf(CUstream handle, const StreamRecord& stream) {
  const bool asks = can_be_bypassed.load(std::memory_order_relaxed);
  return {.stream = {stream.index() != 0 ? stream.id() : StreamId(handle), handle},
          .device = DeviceOf(handle),
          .captured = asks ? IsCapturing(handle) : IsCaptureSeen(handle),
          .via_driver = SeesAllCalls() && this_caller != Caller::kRuntime};
}

[[gnu::noinline]] CUresult LaunchAndRecord(const KernelLaunch& launch, const StreamRecord& stream) {
  trace::LaunchReport report = ReportOf(launch.stream, stream);
  report.config = &launch.config;
  report.arguments = launch.arguments;
  report.extra = launch.extra;
  report.kernel = Identify(launch.kernel, report.device);
  if (report.via_driver) ExplainLaunch(launch);
  const uint64_t start = trace::Now();
  const CUresult result = LauncherBelow(kLayer)(launch);
  Recorder()->launched(start, report, result);
  return result;
}

// Such a kernel runs once, without an error, and every launch of the graph lacks it.
[[gnu::cold]] void ReportEscape(const KernelLaunch& launch) {
  const std::optional<CUstream> captured = StreamCapturedByThisThread();
  // A launch that the driver is going to refuse needs no remark.
  CUstreamCaptureStatus status{};
  if (!captured || !driver::cuStreamIsCapturing(launch.stream, &status).ok() ||
      status != CU_STREAM_CAPTURE_STATUS_NONE)
    return;
  if (launch.kernel->has_escaped.exchange(true)) return;
  Log(LogLevel::kError,
      Concat(Printable(symbols::ShortName(launch.kernel->name.load())), " went to ",
             symbols::DescribeStream(StreamId(launch.stream)), " while its thread was capturing ",
             symbols::DescribeStream(StreamId(*captured)),
             ". It runs now, and the graph will lack it. If it belongs there, launch it in the "
             "stream that is captured"));
}

CUresult LaunchKernel(const KernelLaunch& launch) {
  if (IsAnyCaptureOpen() && launch.kernel != nullptr) [[unlikely]] {
    NoteLauncher(*launch.kernel);
    if (IsDebugging()) Guarded([&] { ReportEscape(launch); });
  }
  CUcontext context = launch.kernel != nullptr ? launch.kernel->context.load() : nullptr;
  StreamRecord& stream = UseStream(launch.stream, context);
  LaunchEntry entry(launch, stream);
  return entry.End(Recorder() == nullptr ? LauncherBelow(kLayer)(launch)
                                         : LaunchAndRecord(launch, stream));
}

CUresult LaunchGraph(const auto& call, CUgraphExec graph, CUstream handle) {
  StreamRecord& stream = UseStream(handle);
  const GraphLaunch launch = UseGraph(graph, handle);
  LaunchEntry entry(launch, stream);
  if (Recorder() == nullptr) return entry.End(call());
  trace::LaunchReport report = ReportOf(handle, stream);
  report.graph = launch.number;
  const uint64_t start = trace::Now();
  const CUresult result = call();
  Recorder()->launched(start, report, result);
  return entry.End(result);
}

}  // namespace

void TrackLaunches(bool blocking) {
  launches_block = blocking;
  can_be_bypassed = Recorder() != nullptr && !SeesAllCalls() && !FindOtherDriverUser().empty();
  WrapKernelLaunches(kLayer, LaunchKernel);
  WrapGraphLaunches<kLayer>([](const auto&... launch) { return LaunchGraph(launch...); });
}

}  // namespace mycudart::layers::tracker
