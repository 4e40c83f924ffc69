// The names and texts of error codes. Programs match on them, so they equal NVIDIA's.
#pragma once
#include <driver_types.h>

namespace mycudart {

const char* ErrorName(cudaError_t error);
const char* ErrorText(cudaError_t error);

}  // namespace mycudart
