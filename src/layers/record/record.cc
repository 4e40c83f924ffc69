#include "layers/record/record.h"

#include "base/driver_users.h"
#include "base/guarded.h"
#include "base/text.h"
#include "layers/caller.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/kernels.h"
#include "layers/record/attach.h"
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
  constexpr auto kVersion = CU_FUNC_ATTRIBUTE_BINARY_VERSION;
  CUfunction handle = kernel.handle;
  int architecture = 0;
  const Status status =
      kernel.in_library ? driver::cuKernelGetAttribute(&architecture, kVersion,
                                                       reinterpret_cast<CUkernel>(handle), device)
                        : driver::cuFuncGetAttribute(&architecture, kVersion, handle);
  return status.ok() ? Concat("sm_", architecture) : "";
}

const trace::KnownKernel* Define(KernelRecord* kernel, int device) {
  if (kernel == nullptr) return Recorder()->define_kernel("(unknown kernel)", "", {});
  const auto parameters = device >= 0 ? GetParameters(*kernel) : std::nullopt;
  if (!parameters) return Recorder()->define_kernel(kernel->name.load(), "", {});
  return kernel->On(device).traced = Recorder()->define_kernel_with_offsets(
             kernel->name.load(), NameImage(*kernel, device), *parameters);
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
  // If CUPTI is watching, it must not report the launches that a lower layer makes for a copy.
  constexpr auto kHide = [](const auto& call, const auto&... /*copy*/) {
    const uint64_t start = Recorder()->enter_launch();
    const CUresult result = call();
    Recorder()->leave_launch(start, nullptr, result);
    return result;
  };
  WrapLinearCopies<kLayer>(kHide);
  WrapShapedCopies<kLayer>(kHide);
}

// `context` is the one that the memory goes with, if any.
void Allocated(const auto* address, size_t size, CUcontext context) {
  if (size != 0) Recorder()->allocated(reinterpret_cast<void*>(*address), size, context);
}

// A free counts from before it, since another thread may be given the address at once.
CUresult Free(auto next, auto address, auto... rest) {
  const uint64_t start = trace::Now();
  const CUresult result = next(address, rest...);
  if (result == CUDA_SUCCESS && address) Recorder()->freed(start, reinterpret_cast<void*>(address));
  return result;
}

void RecordMemory() {
  constexpr auto kInContext = [](auto next, auto* address, size_t size, auto... rest) {
    const CUresult result = next(address, size, rest...);
    if (result == CUDA_SUCCESS) Allocated(address, size, CurrentContext());
    return result;
  };
  Wrap<kLayer>(driver::cuMemAlloc, kInContext);
  Wrap<kLayer>(driver::cuMemAllocManaged, kInContext);
  Wrap<kLayer>(driver::cuMemAllocHost, kInContext);
  Wrap<kLayer>(driver::cuMemHostAlloc, kInContext);
  Wrap<kLayer>(driver::cuMemAllocPitch, [](auto next, CUdeviceptr* address, size_t* pitch,
                                           size_t width, size_t rows, unsigned element) {
    const CUresult result = next(address, pitch, width, rows, element);
    if (result == CUDA_SUCCESS) Allocated(address, *pitch * rows, CurrentContext());
    return result;
  });
  constexpr auto kInPool = [](auto next, auto /*meant*/, auto* address, size_t size, auto... rest) {
    const CUresult result = next(address, size, rest...);
    if (result == CUDA_SUCCESS) Allocated(address, size, /*context=*/nullptr);
    return result;
  };
  WrapTwins<kLayer>(driver::cuMemAllocAsync, driver::cuMemAllocAsync_ptsz, kInPool);
  WrapTwins<kLayer>(driver::cuMemAllocFromPoolAsync, driver::cuMemAllocFromPoolAsync_ptsz, kInPool);

  constexpr auto kFree = [](auto... args) { return Free(args...); };
  Wrap<kLayer>(driver::cuMemFree, kFree);
  Wrap<kLayer>(driver::cuMemFreeHost, kFree);
  WrapTwins<kLayer>(driver::cuMemFreeAsync, driver::cuMemFreeAsync_ptsz,
                    [](auto next, auto /*meant*/, auto... args) { return Free(next, args...); });
  AfterContextEnds<kLayer>([](CUcontext context) { Recorder()->context_ended(context); });
}

}  // namespace

void Start() {
  can_be_bypassed = !SeesAllCalls() && !FindOtherDriverUser().empty();
  RecordLaunches();
  RecordMemory();
  Recorder()->driver_started();
}

}  // namespace mycudart::layers::record
