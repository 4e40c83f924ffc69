// The refusals layer: says why the driver has refused a call, or has taken seconds over a load.
#pragma once
#include <cuda.h>
#include <driver_types.h>

namespace mycudart::layers::refusals {

void Start(bool (*has_unfinished_launches)());

// For the errors that need no more than the name of the function that has returned them.
void ExplainError(const char* function, cudaError_t error) noexcept;

// For a launch of a kernel with that mangled name. False if its grid and block are possible.
bool ExplainShape(const char* kernel, const CUlaunchConfig& config) noexcept;

}  // namespace mycudart::layers::refusals
