#include "runtime/traced_launch.h"

#include "runtime/device.h"
#include "runtime/fat_binary.h"
#include "runtime/kernel.h"
#include "runtime/launch.h"
#include "runtime/narration.h"
#include "runtime/tracing.h"

namespace mycudart {
namespace {

// The driver has no call for the number of parameters: it refuses the index after the last.
const trace::KnownKernel* Define(auto get_parameter, auto handle, const char* name,
                                 std::string_view image) {
  std::vector<uint32_t> sizes;
  sizes.reserve(16);
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const Status status = get_parameter(handle, sizes.size(), &offset, &size);
    if (status == cudaErrorInvalidValue) return tracer.load()->define_kernel(name, image, sizes);
    if (!status.ok()) return tracer.load()->define_kernel(name, image, {});
    sizes.push_back(static_cast<uint32_t>(size));
  }
}

// Its handle may be reused for another kernel at any time, so nothing is kept.
const trace::KnownKernel* DefineUnregistered(CUfunction function) {
  auto* kernel = reinterpret_cast<CUkernel>(function);
  const char* name = nullptr;
  if (driver::cuKernelGetName(&name, kernel).ok())
    return Define(driver::cuKernelGetParamInfo, kernel, name, "");
  if (driver::cuFuncGetName(&name, function).ok())
    return Define(driver::cuFuncGetParamInfo, function, name, "");
  return tracer.load()->define_kernel("(unknown kernel)", "", {});
}

const trace::KnownKernel* DefineRegistered(Kernel& kernel, CUfunction function) {
  int device = 0;
  if (!GetContextDevice(&device).ok()) return DefineUnregistered(function);
  auto& traced = kernel.in_module.GetOrCreate(DeviceCount())[device].traced;
  if (const trace::KnownKernel* known = traced.load(std::memory_order_acquire)) [[likely]]
    return known;

  Definition definition;
  if (!GetDefinition(kernel, &definition).ok()) return DefineUnregistered(function);
  const std::string image = definition.binary->ImageOn(device);
  CUkernel in_library = kernel.in_library;
  return traced = function == AsFunction(in_library)
                      ? Define(driver::cuKernelGetParamInfo, in_library, definition.name, image)
                      : Define(driver::cuFuncGetParamInfo, function, definition.name, image);
}

}  // namespace

Status TracedLaunch(Kernel* kernel, CUfunction function, const CUlaunchConfig& config,
                    void** arguments) {
  const trace::Hooks& hooks = *tracer;
  const trace::KnownKernel* known =
      kernel != nullptr ? DefineRegistered(*kernel, function) : DefineUnregistered(function);
  if (kernel != nullptr && IsNarrating()) narrate::Launch(*kernel, function, config);
  const bool captured = IsCapturing(config.hStream);
  const uint64_t start = hooks.begin_launch();
  const Status status = driver::cuLaunchKernelEx(&config, function, arguments, nullptr);
  hooks.end_launch(start, known, config, arguments, captured, status.code());
  return status;
}

void TraceUnloadable(const Kernel& kernel, const CUlaunchConfig& config, Status status) {
  const trace::Hooks* hooks = tracer;
  Definition definition;
  // Entry repeats a call that found its context reset.
  if (hooks == nullptr || status == cudaErrorContextIsDestroyed ||
      !GetDefinition(kernel, &definition).ok())
    return;
  const trace::KnownKernel* known = hooks->define_kernel(definition.name, "", {});
  hooks->end_launch(hooks->begin_launch(), known, config, nullptr, false, status.code());
}

Status TracedGraphLaunch(CUgraphExec graph, CUstream stream) {
  const trace::Hooks& hooks = *tracer;
  const bool captured = IsCapturing(stream);
  const uint64_t start = hooks.begin_launch();
  const Status status = driver::cuGraphLaunch(graph, stream);
  hooks.end_graph_launch(start, graph, stream, captured, status.code());
  return status;
}

}  // namespace mycudart
