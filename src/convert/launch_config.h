// A launch's configuration, in the driver's terms.
#pragma once
#include <driver_types.h>
#include <vector_types.h>

#include <algorithm>
#include <climits>

#include "driver/mirror.h"
#include "versions/major.h"

namespace mycudart {

// The driver judges the dimensions. It also refuses UINT_MAX bytes of shared memory.
inline CUlaunchConfig MakeConfig(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  if (!major::kCutsSharedSize) shared_bytes = std::min<size_t>(shared_bytes, UINT_MAX);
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

}  // namespace mycudart
