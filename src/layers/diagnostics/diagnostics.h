// The diagnostics layer says why the driver has refused a call, or has taken seconds over a load.
#pragma once
#include <optional>

#include "driver/status.h"

namespace mycudart::layers::diagnostics {

// Whether kernels may be running, apart from those of one stream.
using IsGpuBusy = bool(std::optional<CUstream> apart_from);

Status Start(IsGpuBusy* is_busy);

// For the errors that need no more than the name of the function that has returned them.
void ExplainError(const char* function, cudaError_t error) noexcept;

// For a launch of a kernel with that mangled name. False if its grid and block are possible.
bool ExplainShape(const char* kernel, const CUlaunchConfig& config) noexcept;

}  // namespace mycudart::layers::diagnostics
