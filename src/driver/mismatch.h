// A libcuda that does not go with the kernel's module. As a rule it is a container's compat copy,
// which hides the host's own.
#pragma once
#include <cuda.h>

#include <string>

namespace mycudart::driver {

// For a result of cuInit.
inline bool IsMismatch(CUresult init) {
  return init == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
         init == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
}

std::string ExplainMismatch(CUresult init);

}  // namespace mycudart::driver
