// Every kernel launch ends here, in cuLaunchKernelEx.
#pragma once
#include "driver/mirror.h"
#include "runtime/kernel.h"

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

// These are to be called after EnsureContext. `arguments` points to each of the kernel's arguments;
// the driver knows their sizes from the image, and copies them before it returns.
Status Launch(Kernel& kernel, const CUlaunchConfig& config, void** arguments);

// For what programs pass as `func`: a stub's address, or else one of the driver's handles.
Status Launch(const void* func, const CUlaunchConfig& config, void** arguments);

Status LaunchGraph(CUgraphExec graph, CUstream stream);

// A captured launch does not run, and so is no suspect after a fault. Launches ask the driver about
// their stream only while some capture that the runtime began is open.
extern constinit std::atomic<int> open_captures;
bool IsCapturing(CUstream stream);

// Part of Start: reads CUDA_LAUNCH_BLOCKING.
void ReadLaunchSettings();

}  // namespace mycudart
