#include "convert/array.h"

#include "driver/mirror.h"

namespace mycudart {

static_assert(Same(cudaArrayLayered, CUDA_ARRAY3D_LAYERED) &&
              Same(cudaArrayCubemap, CUDA_ARRAY3D_CUBEMAP) &&
              Same(cudaArrayDeferredMapping, CUDA_ARRAY3D_DEFERRED_MAPPING));

Status DescribeArray(const cudaChannelFormatDesc* channels, cudaExtent extent, unsigned flags,
                     CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  if (channels == nullptr) return cudaErrorInvalidValue;
  Format format;
  RETURN_IF_ERROR(ToDriver(*channels, &format));
  *descriptor = {extent.width, extent.height, extent.depth, format.format, format.channels, flags};
  return cudaSuccess;
}

}  // namespace mycudart
