// A kernel's launch, on its way down through the layers.
//
// The driver has six functions for it. Each becomes a KernelLaunch at the top of the chain, and is
// turned back at the bottom. In between, each layer has one plain function, called LaunchKernel.
#pragma once
#include "layers/chain.h"
#include "layers/kernels.h"
#include "symbols/launch_text.h"

namespace mycudart::layers {

struct KernelLaunch {
  const CUlaunchConfig& config;
  CUstream stream;      // The one that `config` means. Here 0 is always the legacy stream.
  CUfunction function;  // Or a CUkernel.
  void** arguments;
  void** extra;
  KernelRecord* kernel;  // Null if the driver does not know `function`.

  // Makes the program's call, just as it was made.
  CUresult (*call_driver)(const KernelLaunch& launch);
};

inline symbols::LaunchShape ShapeOf(const CUlaunchConfig& c) {
  return {{c.gridDimX, c.gridDimY, c.gridDimZ},
          {c.blockDimX, c.blockDimY, c.blockDimZ},
          c.sharedMemBytes};
}

using LaunchWrapper = CUresult (*)(const KernelLaunch& launch);

void WrapKernelLaunches(Layer layer, LaunchWrapper wrapper);

namespace internal {
inline constinit Chain launch_chain;
}  // namespace internal

// What that layer's wrapper passes a launch on to.
inline LaunchWrapper LauncherBelow(Layer layer) {
  return reinterpret_cast<LaunchWrapper>(internal::launch_chain.Below(layer));
}

}  // namespace mycudart::layers
