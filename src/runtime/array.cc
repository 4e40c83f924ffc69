#include "runtime/array.h"

#include "driver/functions.h"

namespace mycudart {

Status GetArrayInfo(CUarray array, ArrayInfo* info) {
  CUDA_ARRAY3D_DESCRIPTOR d{};
  RETURN_IF_ERROR(driver::cuArray3DGetDescriptor(&d, array));
  *info = {{d.Format, d.NumChannels}, {d.Width, d.Height, d.Depth}, d.Flags};
  return cudaSuccess;
}

Status GetArrayTexel(CUarray array, Texel* texel) {
  ArrayInfo info;
  RETURN_IF_ERROR(GetArrayInfo(array, &info));
  return GetTexel(info.format, texel);
}

Status GetFormat(const CUDA_RESOURCE_DESC& resource, CUarray_format* format) {
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR || resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    *format = resource.resType == CU_RESOURCE_TYPE_LINEAR ? resource.res.linear.format
                                                          : resource.res.pitch2D.format;
    return cudaSuccess;
  }
  CUarray array = nullptr;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    array = resource.res.array.hArray;
  } else {
    RETURN_IF_ERROR(
        driver::cuMipmappedArrayGetLevel(&array, resource.res.mipmap.hMipmappedArray, 0));
  }
  ArrayInfo info;
  RETURN_IF_ERROR(GetArrayInfo(array, &info));
  *format = info.format.format;
  return cudaSuccess;
}

}  // namespace mycudart
