// CUPTI times kernels on the GPU. Without the shim, it also sees what does not pass through our
// runtime: a static cudart, cuBLAS, cuDNN, NCCL, Triton.
#pragma once
#include <string>

namespace mycudart::recorder {

// Whether the shim is preloaded, and will host the layers.
bool HasShim();

// Has CUPTI start with the driver, or says what will go unseen.
void ArrangeCupti();

// Says what will go unseen, if the driver has started and CUPTI has not.
void ExpectCupti();

bool IsCuptiWatching();

// Opens CUPTI and subscribes. Returns why it could not, or nothing.
std::string Subscribe();

}  // namespace mycudart::recorder
