// Every kernel launch ends here, in cuLaunchKernelEx.
#pragma once
#include "convert/launch_config.h"
#include "runtime/registry.h"

namespace mycudart {

// These make a context current if the thread has none, and load the kernel at its first launch.
// `arguments` points to each of the kernel's arguments. The driver knows their sizes from the
// image, and copies them before it returns.
Status Launch(Kernel& kernel, const CUlaunchConfig& config, void** arguments);

// For what programs pass as `func`: a stub's address, or else one of the driver's handles.
Status Launch(const void* func, const CUlaunchConfig& config, void** arguments);

}  // namespace mycudart
