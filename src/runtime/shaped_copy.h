// Copies of rows and boxes, between pitched memory and arrays.
#pragma once
#include "runtime/copy.h"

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

Status Copy2D(Plane dst, Plane src, size_t width, size_t height, cudaMemcpyKind kind, Queue queue);

// Copies `count` bytes, going on at the start of an array's next row at the end of each. The
// pitches are ignored.
Status CopyAcrossRows(Plane dst, Plane src, size_t count, cudaMemcpyKind kind, Queue queue);

// The runtime's 3D copies count in an array's elements if they involve one; the driver's in bytes.
Status ToDriver(const cudaMemcpy3DParms* copy, CUDA_MEMCPY3D* result);
Status FromDriver(const CUDA_MEMCPY3D& copy, cudaMemcpy3DParms* result);

Status Copy3D(const cudaMemcpy3DParms* copy, Queue queue);
Status Copy3DPeer(const cudaMemcpy3DPeerParms* copy, Queue queue);

}  // namespace mycudart
