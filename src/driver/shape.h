// The limits of a launch's dimensions, which are the same on every GPU.
#pragma once
#include <cuda.h>

#include <cstdint>

namespace mycudart {

inline bool IsPossibleGrid(const CUlaunchConfig& c) {
  return c.gridDimX - 1 < INT32_MAX && c.gridDimY - 1 < UINT16_MAX && c.gridDimZ - 1 < UINT16_MAX;
}

inline bool IsPossibleBlock(const CUlaunchConfig& c) {
  return c.blockDimX - 1 < 1024 && c.blockDimY - 1 < 1024 && c.blockDimZ - 1 < 64 &&
         c.blockDimX * c.blockDimY * c.blockDimZ <= 1024;
}

}  // namespace mycudart
