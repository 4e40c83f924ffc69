// Descriptions of copies of rows and boxes, in the runtime's terms and in the driver's.
#pragma once
#include "convert/array.h"

namespace mycudart {

// One end of a 2D copy: a place in an array, or else pitched memory.
struct Plane {
  static Plane In(cudaArray_const_t array, size_t x_bytes, size_t y) {
    return {true, array, x_bytes, y, nullptr, 0};
  }
  static Plane At(const void* pointer, size_t pitch) {
    return {false, nullptr, 0, 0, pointer, pitch};
  }

  bool is_array;
  cudaArray_const_t array;
  size_t x_bytes;
  size_t y;
  const void* pointer;
  size_t pitch;
};

// Whether a copy of that kind can have these ends.
Status CheckPlanes(const Plane& dst, const Plane& src, cudaMemcpyKind kind);

Status ToDriver(const Plane& dst, const Plane& src, size_t width, size_t height,
                cudaMemcpyKind kind, CUDA_MEMCPY2D* result);

inline bool IsEmpty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

// The runtime's 3D copies count in an array's elements if they involve one; the driver's in bytes.
// So these have to be told what an array is made of.
using TexelSource = Status (*)(CUarray array, Texel* texel);
Status ToDriver(const cudaMemcpy3DParms* copy, TexelSource texel_of, CUDA_MEMCPY3D* result);
Status FromDriver(const CUDA_MEMCPY3D& copy, TexelSource texel_of, cudaMemcpy3DParms* result);

// All but the two contexts.
Status ToDriver(const cudaMemcpy3DPeerParms& copy, TexelSource texel_of,
                CUDA_MEMCPY3D_PEER* result);

}  // namespace mycudart
