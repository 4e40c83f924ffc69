#pragma once
#include <cuda.h>

namespace mycudart::layers {

// A kernel that our runtime has loaded. This is part of LayerProvider, so a change needs a new name
// there.
struct KernelDescription {
  CUfunction handle;
  CUcontext context;  // The primary context that it belongs to. Null if `handle` is a CUkernel.
  const char* name;
  int device;
  const char* image;       // That was chosen for the device, such as "cubin sm_90".
  const void* fat_binary;  // The wrapper that was registered, which lasts as long as the kernel.
};

}  // namespace mycudart::layers
