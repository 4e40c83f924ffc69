// A kernel's attributes. They belong to the kernel on a device, not to its function in one context,
// so they reach every context and outlast a reset.
#pragma once
#include "driver/status.h"

namespace mycudart {

// To be called after EnsureContext. Loads the kernel, which is how programs load one ahead of time.
Status GetAttributes(const void* func, cudaFuncAttributes* attributes);

Status SetAttribute(CUkernel kernel, cudaFuncAttribute attribute, int value, int device);

}  // namespace mycudart
