#include "runtime/launch.h"

#include <cstdlib>

#include "runtime/fat_binary.h"
#include "runtime/history.h"
#include "runtime/narration.h"
#include "runtime/traced_launch.h"

namespace mycudart {

constinit std::atomic<int> open_captures{0};

namespace {

constinit std::atomic<bool> launches_block{false};

// A library that loaded for one GPU may turn out to have nothing for another.
[[gnu::cold]] void ExplainFailedLaunch(const Kernel& kernel, Status status) {
  Definition definition;
  if (!IsFaultOfTheCode(status) || !GetDefinition(kernel, &definition).ok()) return;
  definition.binary->ExplainLateFailure(definition.name, status);
}

// A launch that waits for its kernel reports that kernel's fault, unless there was one before.
[[gnu::cold]] Status SubmitAndWait(const Launched& launch, absl::FunctionRef<Status()> submit) {
  CUstreamCaptureStatus unused{};
  const bool faulted_before =
      IsDeviceFault(driver::cuStreamIsCapturing(CU_STREAM_PER_THREAD, &unused));
  const Status status = submit();
  if (!faulted_before && IsDeviceFault(status)) ReportCulprit(status, launch);
  return status;
}

// Makes the driver call, and keeps what it takes to explain a fault.
Status Submit(const Launched& launch, const auto& submit) {
  if (launches_block.load(std::memory_order_relaxed)) [[unlikely]]
    return SubmitAndWait(launch, submit);
  RETURN_IF_ERROR(submit());
  if (open_captures.load(std::memory_order_relaxed) == 0 || !IsCapturing(launch.config.hStream))
    Remember(launch);
  return cudaSuccess;
}

Status CallDriver(Kernel* kernel, CUfunction function, const CUlaunchConfig& config,
                  void** arguments) {
  if (tracer.load(std::memory_order_acquire) != nullptr) [[unlikely]]
    return TracedLaunch(kernel, function, config, arguments);
  return driver::cuLaunchKernelEx(&config, function, arguments, nullptr);
}

}  // namespace

Status Launch(Kernel& kernel, const CUlaunchConfig& config, void** arguments) {
  CUfunction function = nullptr;
  if (const Status found = GetFunction(kernel, config.hStream, &function); !found.ok())
      [[unlikely]] {
    TraceUnloadable(kernel, config, found);
    return found;
  }
  const Status status = Submit({Launched::What::kRegistered, ToStubHandle(kernel), config},
                               [&] { return CallDriver(&kernel, function, config, arguments); });
  if (!status.ok()) [[unlikely]]
    ExplainFailedLaunch(kernel, status);
  return status;
}

Status Launch(const void* func, const CUlaunchConfig& config, void** arguments) {
  if (Kernel* kernel = FindKernel(func)) [[likely]] {
    if (IsNarrating()) narrate::Arrival(*kernel, /*by_handle=*/false);
    return Launch(*kernel, config, arguments);
  }
  if (func == nullptr) return cudaErrorInvalidDeviceFunction;
  auto* function = static_cast<CUfunction>(const_cast<void*>(func));
  return Submit({Launched::What::kUnregistered, func, config},
                [&] { return CallDriver(nullptr, function, config, arguments); });
}

Status LaunchGraph(CUgraphExec graph, CUstream stream) {
  return Submit({Launched::What::kGraph, graph, MakeConfig(1, 1, 0, stream)}, [=] {
    return tracer != nullptr ? TracedGraphLaunch(graph, stream)
                             : driver::cuGraphLaunch(graph, stream);
  });
}

bool IsCapturing(CUstream stream) {
  // The legacy stream cannot capture, and asking about it may fail while another stream does.
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver::cuStreamIsCapturing(stream, &status).ok() &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void ReadLaunchSettings() {
  launches_block = std::strtol(std::getenv("CUDA_LAUNCH_BLOCKING") ?: "", nullptr, 10) == 1;
}

}  // namespace mycudart
