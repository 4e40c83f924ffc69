// Copies of rows and boxes, between pitched memory and arrays.
#pragma once
#include "convert/shaped_copy.h"
#include "runtime/array.h"
#include "runtime/copy.h"

namespace mycudart {

Status Copy2D(Plane dst, Plane src, size_t width, size_t height, cudaMemcpyKind kind, Queue queue);

// Copies `count` bytes, going on at the start of an array's next row at the end of each. The
// pitches are ignored.
Status CopyAcrossRows(Plane dst, Plane src, size_t count, cudaMemcpyKind kind, Queue queue);

Status Copy3D(const cudaMemcpy3DParms* copy, Queue queue);
Status Copy3DPeer(const cudaMemcpy3DPeerParms* copy, Queue queue);

}  // namespace mycudart
