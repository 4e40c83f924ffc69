// Descriptions of texture and surface objects, in the runtime's terms and in the driver's.
#pragma once
#include <texture_types.h>

#include "driver/status.h"

namespace mycudart {

Status ToDriver(const cudaResourceDesc& resource, CUDA_RESOURCE_DESC* result);
Status FromDriver(const CUDA_RESOURCE_DESC& resource, cudaResourceDesc* result);

// Which modes are allowed, and what the driver's flags mean, depends on the resource's format.
Status ToDriver(const cudaTextureDesc& texture, CUarray_format format, CUDA_TEXTURE_DESC* result);
cudaTextureDesc FromDriver(const CUDA_TEXTURE_DESC& texture, CUarray_format format);

}  // namespace mycudart
