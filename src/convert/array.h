// Arrays. The runtime's handles are the driver's, under other names.
#pragma once
#include "convert/format.h"

namespace mycudart {

inline CUarray Handle(cudaArray_const_t array) {
  return reinterpret_cast<CUarray>(const_cast<cudaArray_t>(array));
}
inline CUmipmappedArray Handle(cudaMipmappedArray_const_t mipmap) {
  return reinterpret_cast<CUmipmappedArray>(const_cast<cudaMipmappedArray_t>(mipmap));
}
inline cudaArray_t Handle(CUarray array) { return reinterpret_cast<cudaArray_t>(array); }

// The driver's description of an array that is to be made.
Status DescribeArray(const cudaChannelFormatDesc* channels, cudaExtent extent, unsigned flags,
                     CUDA_ARRAY3D_DESCRIPTOR* descriptor);

}  // namespace mycudart
