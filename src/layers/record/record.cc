#include "layers/record/record.h"

#include "base/driver_users.h"
#include "base/guarded.h"
#include "base/text.h"
#include "layers/allocations.h"
#include "layers/caller.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/kernels.h"
#include "layers/record/attach.h"
#include "layers/record/calls.h"
#include "trace/record.h"

namespace mycudart::layers::record {
namespace {

constexpr Layer kLayer = Layer::kRecord;

// Whether something in the process can begin a capture past the layers.
constinit std::atomic<bool> can_be_bypassed{false};

// Of an image that we have not chosen, only the architecture is known. The driver may have compiled
// it from PTX, so it is not called a cubin.
std::string NameImage(KernelRecord& kernel, int device) {
  if (const char* chosen = kernel.On(device).image) return chosen;
  int architecture = 0;
  const Status status =
      GetAttribute(kernel, device, CU_FUNC_ATTRIBUTE_BINARY_VERSION, &architecture);
  return status.ok() ? Concat("sm_", architecture) : "";
}

const trace::KnownKernel* Define(KernelRecord* kernel, int device) {
  if (kernel == nullptr) return Recorder()->define_kernel("(unknown kernel)", "", nullptr);
  const auto parameters = device >= 0 ? GetParameters(*kernel) : std::nullopt;
  if (!parameters) return Recorder()->define_kernel(kernel->name.load(), "", nullptr);
  const std::span<const image::Parameter> layout = *parameters;
  return kernel->On(device).traced =
             Recorder()->define_kernel(kernel->name.load(), NameImage(*kernel, device), &layout);
}

// Null if memory has run out.
const trace::KnownKernel* Identify(CUfunction function, int device) {
  KernelRecord* kernel = FindKernelRecord(function);
  const KernelRecord::OnDevice* on_device = kernel != nullptr ? kernel->on_device.Get() : nullptr;
  const trace::KnownKernel* known = nullptr;
  if (on_device != nullptr && device >= 0)
    known = on_device[device].traced.load(std::memory_order_acquire);
  if (known == nullptr) Guarded([&] { known = Define(kernel, device); });
  return known;
}

// Fills in the rest of `report`, and makes the call.
CUresult Record(trace::LaunchReport& report, const auto& call) {
  CUstream stream = report.config.hStream;
  report.captured =
      can_be_bypassed.load(std::memory_order_relaxed) ? IsCapturing(stream) : IsCaptureSeen(stream);
  report.via_driver = SeesAllCalls() && this_caller != Caller::kRuntime;
  const trace::Hooks& recorder = *Recorder();
  const uint64_t start = recorder.enter_launch();
  const CUresult result = call();
  recorder.leave_launch(start, &report, result);
  return result;
}

void RecordLaunches() {
  WrapKernelLaunches<kLayer>([](const auto& call, const KernelLaunch& launch) {
    CUlaunchConfig config = launch.config;
    config.hStream = launch.stream;
    trace::LaunchReport report{.config = config,
                               .arguments = launch.arguments,
                               .extra = launch.extra,
                               .device = DeviceOf(launch.stream)};
    report.kernel = Identify(launch.function, report.device);
    return Record(report, call);
  });
  WrapGraphLaunches<kLayer>([](const auto& call, CUgraphExec graph, CUstream stream) {
    CUlaunchConfig config{};
    config.hStream = stream;
    trace::LaunchReport report{.config = config, .graph = graph, .device = DeviceOf(stream)};
    return Record(report, call);
  });
}

// If CUPTI is watching, it must not report the launches that a lower layer makes for a copy.
void HideLaunchesOfCopies() {
  constexpr auto kHide = [](const auto& call, const auto&... /*copy*/) {
    const uint64_t start = Recorder()->enter_launch();
    const CUresult result = call();
    Recorder()->leave_launch(start, nullptr, result);
    return result;
  };
  WrapLinearCopies<kLayer>(kHide);
  WrapShapedCopies<kLayer>(kHide);
}

void RecordMemory() {
  AfterAllocations<kLayer>([](CUresult /*result*/, const NewMemory& memory) {
    if (memory.address != 0)
      Recorder()->memory_allocated({memory.address, memory.size, Address(memory.context),
                                    memory.is_on_device ? 0 : trace::Allocation::kOnHost});
  });
  // A free counts from before it, since another thread may be given the address at once.
  WrapFrees<kLayer>([](const auto& call, uint64_t address, CUstream /*stream*/) {
    const uint64_t start = trace::Now();
    const CUresult result = call();
    if (result == CUDA_SUCCESS && address != 0) Recorder()->memory_freed(start, {address});
    return result;
  });
  Wrap<kLayer>(driver::cuMemMap, [](auto next, CUdeviceptr address, size_t size, auto... rest) {
    const CUresult result = next(address, size, rest...);
    if (result == CUDA_SUCCESS)
      Recorder()->memory_allocated({address, size, 0, trace::Allocation::kMapped});
    return result;
  });
  Wrap<kLayer>(driver::cuMemUnmap, [](auto next, CUdeviceptr address, size_t size) {
    const uint64_t start = trace::Now();
    const CUresult result = next(address, size);
    if (result == CUDA_SUCCESS) Recorder()->memory_freed(start, {address, size});
    return result;
  });
  AfterContextEnds<kLayer>([](CUcontext context) { Recorder()->context_ended(context); });
}

void RecordProfilerSwitches() {
  Wrap<kLayer>(driver::cuProfilerStart, [](auto next) {
    const CUresult result = next();
    Recorder()->profiler_switched(true);
    return result;
  });
  Wrap<kLayer>(driver::cuProfilerStop, [](auto next) {
    Recorder()->profiler_switched(false);
    return next();
  });
}

}  // namespace

void Start() {
  can_be_bypassed = !SeesAllCalls() && !FindOtherDriverUser().empty();
  RecordLaunches();
  SeesAllCalls() ? DescribeCalls() : HideLaunchesOfCopies();
  RecordMemory();
  RecordProfilerSwitches();
  Recorder()->driver_started();
}

}  // namespace mycudart::layers::record
