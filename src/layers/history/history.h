// The history layer: keeps the last few launches, so that a device fault can be traced to its
// suspects.
#pragma once
#include <driver_types.h>

namespace mycudart::layers::history {

// `blocking` says that each launch waits for its kernel, and so is the one to blame for a fault.
void Start(bool blocking);

// Explains the first device fault of the process, and ignores any other error.
void ReportError(cudaError_t error) noexcept;

}  // namespace mycudart::layers::history
