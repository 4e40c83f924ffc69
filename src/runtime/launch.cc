#include "runtime/launch.h"

#include "driver/contexts.h"
#include "driver/shape.h"
#include "layers/interface.h"
#include "runtime/fat_binary.h"
#include "runtime/kernel.h"
#include "runtime/narration.h"
#include "versions/major.h"

namespace mycudart {
namespace {

Status CheckShape(const CUlaunchConfig& config) {
  const bool refused = major::kChecksShapes && !(IsPossibleGrid(config) && IsPossibleBlock(config));
  return refused ? cudaErrorInvalidConfiguration : cudaSuccess;
}

[[gnu::cold]] Status Refuse(const Kernel& kernel, const CUlaunchConfig& config, Status status);
[[gnu::cold]] Status RetryOrExplain(Kernel& kernel, const CUlaunchConfig& config, void** arguments,
                                    Status status);

}  // namespace

[[gnu::hot]] Status Launch(Kernel& kernel, const CUlaunchConfig& config, void** arguments) {
  CUfunction function = nullptr;
  Status status = GetFunction(kernel, config.hStream, &function);
  if (status.ok()) status = CheckShape(config);
  if (!status.ok()) return Refuse(kernel, config, status);

  Narrate(step::Launch, kernel.name, function, kernel.in_library, config);
  // The layers that are switched on wrap this call. See layers/launch.h.
  status = driver::cuLaunchKernelEx.Top()(&config, function, arguments, /*extra=*/nullptr);
  return status.ok() ? status : RetryOrExplain(kernel, config, arguments, status);
}

[[gnu::hot]] Status Launch(const void* func, const CUlaunchConfig& config, void** arguments) {
  if (Kernel* kernel = FindKernel(func)) {
    Narrate(step::StubAddress, kernel->name);
    return Launch(*kernel, config, arguments);
  }
  CUfunction function = nullptr;
  RETURN_IF_ERROR(GetFunction(func, config.hStream, &function));
  RETURN_IF_ERROR(CheckShape(config));
  return driver::cuLaunchKernelEx(&config, function, arguments, /*extra=*/nullptr);
}

namespace {

// For a launch that did not get as far as the driver, and that the layers have therefore not seen.
Status Refuse(const Kernel& kernel, const CUlaunchConfig& config, Status status) {
  Definition definition;
  // Entry repeats a call that found its context reset.
  if (status != cudaErrorContextIsDestroyed && GetDefinition(kernel, &definition).ok())
    layers::ReportRefusedLaunch(definition.name, config, status);
  return status;
}

// For a launch that the driver has refused.
Status RetryOrExplain(Kernel& kernel, const CUlaunchConfig& config, void** arguments,
                      Status status) {
  // A stream that this thread knew may be gone, and its handle be another context's stream.
  CUcontext owner = this_thread.context.handle;
  if (!IsDefaultStream(config.hStream)) {
    const bool knew = this_thread.context.own_streams.Contains(config.hStream);
    ForgetOwnStreams();
    if (!GetStreamContext(config.hStream, &owner).ok()) return status;
    if (knew && owner != this_thread.context.handle) return Launch(kernel, config, arguments);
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

}  // namespace
}  // namespace mycudart
