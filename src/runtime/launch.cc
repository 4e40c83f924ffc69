#include "runtime/launch.h"

#include <cstdlib>
#include <utility>

#include "driver/contexts.h"
#include "runtime/batch/batch.h"
#include "runtime/fat_binary.h"
#include "runtime/traced_launch.h"

namespace mycudart {

namespace {

// A launch that waits for its kernel reports that kernel's fault, unless there was one before.
[[gnu::cold, gnu::noinline]] Status SubmitAndWait(const Launched& launch,
                                                  absl::FunctionRef<Status()> submit) {
  CUstreamCaptureStatus unused{};
  const bool faulted_before =
      IsDeviceFault(driver::cuStreamIsCapturing(CU_STREAM_PER_THREAD, &unused));
  const Status status = submit();
  if (!faulted_before && IsDeviceFault(status)) ReportCulprit(status, launch);
  return status;
}

// Makes the driver call, and keeps what it takes to explain a fault. A captured launch does not
// run, and so is no suspect.
[[gnu::always_inline]] inline Status Submit(const Launched& launch, const ThreadState& thread,
                                            const auto& submit) {
  if (IsWatching(kBlocking)) [[unlikely]]
    return SubmitAndWait(launch, submit);
  RETURN_IF_ERROR(submit());
  if (!IsCapturingThroughUs(launch.config.hStream)) Remember(launch, thread);
  return cudaSuccess;
}

[[gnu::noinline]] Status HoldOrLaunch(Kernel* kernel, CUfunction function,
                                      const CUlaunchConfig& config, void** arguments) {
  using batch::Verdict;
  if (kernel == nullptr) RETURN_IF_ERROR(batch::SubmitHeld());
  const Verdict verdict =
      kernel != nullptr ? batch::Hold(*kernel, function, config, arguments) : Verdict::kLaunch;
  if (verdict == Verdict::kHeld) return cudaSuccess;
  RETURN_IF_ERROR(driver::cuLaunchKernelEx(&config, function, arguments, nullptr));
  if (verdict == Verdict::kLaunchAndVouch) batch::Vouch(*kernel, function, config);
  return cudaSuccess;
}

[[gnu::always_inline]] inline Status CallDriver(Kernel* kernel, CUfunction function,
                                                const CUlaunchConfig& config, void** arguments,
                                                const ThreadState& thread) {
  if (const trace::Hooks* hooks = tracer.load(std::memory_order_acquire)) [[likely]]
    return TracedLaunch(*hooks, kernel, function, config, arguments, thread.context);
  if (IsWatching(kBatching)) return HoldOrLaunch(kernel, function, config, arguments);
  return driver::cuLaunchKernelEx(&config, function, arguments, nullptr);
}

}  // namespace

Status internal::HandleRefusal(Kernel& kernel, const CUlaunchConfig& config, void** arguments,
                               Status status) {
  // A stream that this thread knew may be gone, and its handle be another context's stream.
  KnownContext& known = this_thread.context;
  CUcontext owner = known.handle;
  if (!IsDefaultStream(config.hStream)) {
    const bool knew = std::exchange(known.own_streams, {}).Contains(config.hStream);
    if (!GetStreamContext(config.hStream, &owner).ok()) return status;
    if (knew && owner != known.handle) return LaunchWithCare(kernel, config, arguments);
  }
  // A library that loaded for one GPU may turn out to have nothing for another.
  Definition definition;
  if (IsFaultOfTheCode(status) && GetDefinition(kernel, &definition).ok()) {
    InContext(owner, [&] {
      definition.binary->ExplainLateFailure(definition.name, status);
      return cudaSuccess;
    }).IgnoreError();
  }
  return status;
}

Status internal::LaunchHandle(const void* func, const CUlaunchConfig& config, void** arguments) {
  CUfunction function = nullptr;
  RETURN_IF_ERROR(GetFunction(func, config.hStream, &function));
  RETURN_IF_ERROR(CheckShape(config));
  return Submit({Launched::What::kKernel, func, config}, this_thread,
                [&] { return CallDriver(nullptr, function, config, arguments, this_thread); });
}

[[gnu::hot, gnu::flatten]] Status internal::LaunchWithCare(Kernel& kernel,
                                                           const CUlaunchConfig& config,
                                                           void** arguments) {
  const ThreadState& thread = FindOnce(this_thread);
  CUfunction function = nullptr;
  Status found = GetFunction(kernel, config.hStream, &function, thread);
  if (found.ok()) found = CheckShape(config);
  if (!found.ok()) [[unlikely]] {
    TraceRefused(kernel, config, found);
    return found;
  }
  const Status status =
      Submit({Launched::What::kKernel, ToStubHandle(kernel), config}, thread,
             [&] { return CallDriver(&kernel, function, config, arguments, thread); });
  return status.ok() ? status : HandleRefusal(kernel, config, arguments, status);
}

Status LaunchGraph(CUgraphExec graph, CUstream stream) {
  return Submit({Launched::What::kGraph, graph, MakeConfig(1, 1, 0, stream)}, this_thread, [=] {
    return tracer != nullptr ? TracedGraphLaunch(graph, stream)
                             : driver::cuGraphLaunch(graph, stream);
  });
}

void ReadLaunchSettings() {
  if (std::strtol(std::getenv("CUDA_LAUNCH_BLOCKING") ?: "", nullptr, 10) == 1)
    watchers |= kBlocking;
  if (tracer != nullptr) PrepareTracedLaunches();
  batch::ReadSetting(IsWatching(kBlocking) ? "CUDA_LAUNCH_BLOCKING is set"
                     : tracer != nullptr   ? "a trace shows launches one by one"
                                           : nullptr);
}

}  // namespace mycudart
