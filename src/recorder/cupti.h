// CUPTI times kernels on the GPU. Without the shim, it also sees what does not pass through our
// runtime: a static cudart, cuBLAS, cuDNN, NCCL, Triton.
#pragma once
#include <cuda.h>

#include <optional>
#include <string>

namespace mycudart::recorder {

// Whether the shim is preloaded, and will host the layers.
bool HasShim();

// Has CUPTI start with the driver, or says what will go unseen.
void ArrangeCupti();

// Says what will go unseen, if the driver has started and CUPTI has not.
void ExpectCupti();

// Whether it reports allocations, in place of the layers.
bool IsCuptiWatching();

// Opens CUPTI and subscribes. Returns why it could not, or nothing.
std::string Subscribe();

// The id by which CUPTI's records will name the work that this thread has just submitted to that
// stream, if it is known. 0 if there is none. Each is given out once.
uint32_t TakeCorrelation(std::optional<CUstream> stream);

// The path of this library.
const char* RecorderPath();

}  // namespace mycudart::recorder
