#pragma once
#include <cuda.h>

namespace mycudart::layers {

// A kernel that our runtime has loaded. This is part of Host, and so must not change.
struct KernelDescription {
  CUfunction handle;
  CUcontext context;  // The primary context that it belongs to. Null if `handle` is a CUkernel.
  const char* name;
  int device;
  const char* image;  // That was chosen for the device, such as "cubin sm_90".
  bool launches_kernels;
};

}  // namespace mycudart::layers
