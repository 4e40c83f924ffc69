#pragma once
#include "driver/functions.h"

namespace mycudart {

// 10 x major + minor.
inline Status GetArchitecture(int device, int* architecture) {
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(
      driver::cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  RETURN_IF_ERROR(
      driver::cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  *architecture = 10 * major + minor;
  return cudaSuccess;
}

}  // namespace mycudart
