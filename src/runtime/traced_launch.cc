#include "runtime/traced_launch.h"

#include "base/driver_users.h"
#include "runtime/device.h"
#include "runtime/fat_binary.h"
#include "runtime/kernel.h"
#include "runtime/launch.h"
#include "runtime/parameters.h"
#include "runtime/tracing.h"

namespace mycudart {

constinit std::atomic<bool> internal::others_may_capture{true};

namespace {

const trace::KnownKernel* Define(auto get_parameter, auto handle, const char* name,
                                 std::string_view image) {
  const auto sizes = GetParameterSizes(get_parameter, handle);
  return tracer.load()->define_kernel(name, image, sizes ? *sizes : std::span<const uint32_t>());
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
  auto& traced = kernel.on_device.GetOrCreate(DeviceCount())[device].traced;
  if (const trace::KnownKernel* known = traced) return known;

  Definition definition;
  if (!GetDefinition(kernel, &definition).ok()) return DefineUnregistered(function);
  const std::string image = definition.binary->ImageOn(device);
  CUkernel in_library = kernel.in_library;
  return traced = function == AsFunction(in_library)
                      ? Define(driver::cuKernelGetParamInfo, in_library, definition.name, image)
                      : Define(driver::cuFuncGetParamInfo, function, definition.name, image);
}

}  // namespace

void PrepareTracedLaunches() { internal::others_may_capture = !FindOtherDriverUser().empty(); }

const trace::KnownKernel* internal::Identify(Kernel* kernel, CUfunction function,
                                             const CUlaunchConfig& config) {
  if (kernel == nullptr) return DefineUnregistered(function);
  const trace::KnownKernel* known = DefineRegistered(*kernel, function);
  if (IsNarrating()) narrate::Launch(*kernel, function, config);
  return known;
}

void TraceRefused(const Kernel& kernel, const CUlaunchConfig& config, Status status) {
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
  const bool captured = internal::IsCaptured(stream);
  const uint64_t start = hooks.begin_launch();
  const Status status = driver::cuGraphLaunch(graph, stream);
  hooks.end_graph_launch(start, graph, stream, captured, status.code());
  return status;
}

}  // namespace mycudart
