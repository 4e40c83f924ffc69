// cudaDeviceProp, gathered from the driver's attributes.
#pragma once
#include "driver/status.h"

namespace mycudart {

Status GetProperties(int device, cudaDeviceProp* properties);

// The first device that best meets the name, compute capability and memory size in `wanted`.
Status ChooseDevice(const cudaDeviceProp& wanted, int* chosen);

}  // namespace mycudart
