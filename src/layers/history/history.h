// The history layer: keeps the journal (journal/layout.h), so that a fault or a hang can be traced
// to its launches.
#pragma once
#include <cuda.h>
#include <driver_types.h>

#include <optional>

namespace mycudart::layers::history {

// `blocking` says that each launch waits for its kernel, and so is the one to blame for a fault.
void Start(bool blocking);

// Explains the first device fault of the process, and ignores any other error.
void ReportError(cudaError_t error) noexcept;

// Whether the current context has launches that were not seen to finish, apart from one stream's.
bool IsGpuBusy(std::optional<CUstream> apart_from);

}  // namespace mycudart::layers::history
