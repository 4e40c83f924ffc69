// The names and texts of error codes. Programs match on them, so they equal NVIDIA's.
#pragma once
#include <cuda.h>
#include <driver_types.h>

namespace mycudart {

// The runtime's code for a driver result. The two share their numbers, but the driver has some that
// the runtime lacks, the more so if it is newer. Those become cudaErrorUnknown.
cudaError_t Translate(CUresult result);

const char* ErrorName(cudaError_t error);
const char* ErrorText(cudaError_t error);

}  // namespace mycudart
