// What the driver says of an array.
#pragma once
#include "convert/array.h"

namespace mycudart {

struct ArrayInfo {
  Format format;
  cudaExtent extent{};
  unsigned flags = 0;
};
Status GetArrayInfo(CUarray array, ArrayInfo* info);
Status GetArrayTexel(CUarray array, Texel* texel);

// Of a texture's or a surface's resource, which need not be an array.
Status GetFormat(const CUDA_RESOURCE_DESC& resource, CUarray_format* format);

}  // namespace mycudart
