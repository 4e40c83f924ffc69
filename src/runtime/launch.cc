#include "runtime/launch.h"

#include "runtime/fat_binary.h"

namespace mycudart {
namespace {

// A library that loaded for one GPU may turn out to have nothing for another.
[[gnu::cold]] void ExplainFailedLaunch(const Kernel& kernel, Status status) {
  Definition definition;
  if (!IsFaultOfTheCode(status) || !GetDefinition(kernel, &definition).ok()) return;
  definition.binary->ExplainLateFailure(definition.name, status);
}

}  // namespace

Status Launch(Kernel& kernel, const CUlaunchConfig& config, void** arguments) {
  CUfunction function = nullptr;
  RETURN_IF_ERROR(GetFunction(kernel, config.hStream, &function));
  const Status status = driver::cuLaunchKernelEx(&config, function, arguments, nullptr);
  if (!status.ok()) [[unlikely]]
    ExplainFailedLaunch(kernel, status);
  return status;
}

Status Launch(const void* func, const CUlaunchConfig& config, void** arguments) {
  if (Kernel* kernel = FindKernel(func)) [[likely]]
    return Launch(*kernel, config, arguments);
  if (func == nullptr) return cudaErrorInvalidDeviceFunction;
  return driver::cuLaunchKernelEx(&config, static_cast<CUfunction>(const_cast<void*>(func)),
                                  arguments, nullptr);
}

}  // namespace mycudart
