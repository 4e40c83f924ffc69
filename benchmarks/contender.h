// The benchmark's view of one runtime. contender.cu is linked once to ours and once to NVIDIA's,
// as two plug-ins, so that both are measured in one process.
#pragma once
#include <cuda_runtime_api.h>

struct Contender {
  // Each launches the kernel `count` times.
  void (*chevrons)(cudaStream_t stream, int count);
  void (*launch_kernel)(cudaStream_t stream, int count);

  // The kernel, for the driver. It takes two pointers and two ints, and does nothing.
  cudaFunction_t (*function)();
  cudaError_t (*last_error)();
};

extern "C" const Contender* GetContender();
