// Every kernel launch ends here, in cuLaunchKernelEx.
#pragma once
#include "driver/mirror.h"
#include "driver/shape.h"
#include "major/major.h"
#include "runtime/history.h"
#include "runtime/kernel.h"
#include "runtime/narration.h"
#include "runtime/watchers.h"

namespace mycudart {

// The driver judges the dimensions. Like NVIDIA's runtime, this cuts `shared_bytes` to 32 bits.
inline CUlaunchConfig MakeConfig(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  return {.gridDimX = grid.x,
          .gridDimY = grid.y,
          .gridDimZ = grid.z,
          .blockDimX = block.x,
          .blockDimY = block.y,
          .blockDimZ = block.z,
          .sharedMemBytes = static_cast<unsigned>(shared_bytes),
          .hStream = stream,
          .attrs = nullptr,
          .numAttrs = 0};
}

// The attributes are passed on in place: the driver writes results into some of them.
inline CUlaunchConfig MakeConfig(const cudaLaunchConfig_t& launch) {
  static_assert(Same(cudaLaunchAttributeClusterDimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) &&
                Same(cudaLaunchAttributePreferredSharedMemoryCarveout,
                     CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT));
  CUlaunchConfig config =
      MakeConfig(launch.gridDim, launch.blockDim, launch.dynamicSmemBytes, launch.stream);
  config.attrs = Mirror<CUlaunchAttribute>(launch.attrs);
  config.numAttrs = launch.numAttrs;
  return config;
}

namespace internal {

inline Status CheckShape(const CUlaunchConfig& config) {
  const bool refused = major::kChecksShapes && !(IsPossibleGrid(config) && IsPossibleBlock(config));
  return refused ? cudaErrorInvalidConfiguration : cudaSuccess;
}

Status LaunchWithCare(Kernel& kernel, const CUlaunchConfig& config, void** arguments);
Status LaunchHandle(const void* func, const CUlaunchConfig& config, void** arguments);
[[gnu::cold, gnu::noinline]] Status HandleRefusal(Kernel& kernel, const CUlaunchConfig& config,
                                                  void** arguments, Status status);

}  // namespace internal

// Sees to a context itself. `arguments` points to each of the kernel's arguments; the driver knows
// their sizes from the image, and copies them before it returns.
//
// The driver's own work leaves the CPU's caches and branch predictor cold, so that every call and
// jump here counts. The usual launch is therefore one straight run of code.
[[gnu::always_inline]] inline Status Launch(Kernel& kernel, const CUlaunchConfig& config,
                                            void** arguments, bool by_handle) {
  if (watchers != 0 || !internal::CheckShape(config).ok()) [[unlikely]] {
    if (IsNarrating()) narrate::Arrival(kernel, by_handle);
    return internal::LaunchWithCare(kernel, config, arguments);
  }
  const ThreadState& thread = FindOnce(this_thread);
  CUfunction function = KnownFunction(kernel, config.hStream, thread.context);
  if (function == nullptr) [[unlikely]]
    return internal::LaunchWithCare(kernel, config, arguments);

  const Status status = driver::cuLaunchKernelEx(&config, function, arguments, nullptr);
  if (!status.ok()) [[unlikely]]
    return internal::HandleRefusal(kernel, config, arguments, status);
  Remember({Launched::What::kKernel, ToStubHandle(kernel), config}, thread);
  return cudaSuccess;
}

// For what programs pass as `func`: a stub's address, or else one of the driver's handles.
[[gnu::always_inline]] inline Status Launch(const void* func, const CUlaunchConfig& config,
                                            void** arguments) {
  Kernel* kernel = FindKernel(func);
  if (kernel == nullptr) [[unlikely]]
    return internal::LaunchHandle(func, config, arguments);
  return Launch(*kernel, config, arguments, /*by_handle=*/false);
}

// To be called after EnsureContext.
Status LaunchGraph(CUgraphExec graph, CUstream stream);

// Part of Start: reads CUDA_LAUNCH_BLOCKING and MYCUDART_BATCH.
void ReadLaunchSettings();

}  // namespace mycudart
