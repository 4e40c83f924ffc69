// Launches while a trace is being made.
#pragma once
#include "runtime/capture.h"
#include "runtime/narration.h"
#include "runtime/registry.h"
#include "runtime/thread.h"

namespace mycudart {

// Part of Start.
void PrepareTracedLaunches();

namespace internal {
extern constinit std::atomic<bool> others_may_capture;
[[gnu::cold]] const trace::KnownKernel* Identify(Kernel* kernel, CUfunction function,
                                                 const CUlaunchConfig& config);

inline bool IsCaptured(CUstream stream) {
  if (others_may_capture.load(std::memory_order_relaxed)) [[unlikely]]
    return IsCapturing(stream);
  return IsCapturingThroughUs(stream);
}
}  // namespace internal

// Calls cuLaunchKernelEx, and records that. `kernel` is null if `function` is the program's own.
[[gnu::always_inline]] inline Status TracedLaunch(const trace::Hooks& hooks, Kernel* kernel,
                                                  CUfunction function, const CUlaunchConfig& config,
                                                  void** arguments, const KnownContext& context) {
  const trace::KnownKernel* known = nullptr;
  const Kernel::OnDevice* on_device = kernel != nullptr ? kernel->on_device.Get() : nullptr;
  if (on_device != nullptr && context.primary) [[likely]]
    known = on_device[context.device].traced.load(std::memory_order_acquire);
  if (known == nullptr || IsNarrating()) known = internal::Identify(kernel, function, config);
  return hooks.launch(&config, function, arguments, driver::cuLaunchKernelEx.pointer(), known,
                      internal::IsCaptured(config.hStream));
}

// Records a launch that failed before it reached the driver.
[[gnu::cold]] void TraceRefused(const Kernel& kernel, const CUlaunchConfig& config, Status status);

Status TracedGraphLaunch(CUgraphExec graph, CUstream stream);

}  // namespace mycudart
