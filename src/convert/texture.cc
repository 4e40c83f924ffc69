#include "convert/texture.h"

#include <algorithm>

#include "convert/array.h"
#include "driver/mirror.h"

namespace mycudart {
namespace {

static_assert(Same(cudaResourceTypePitch2D, CU_RESOURCE_TYPE_PITCH2D) &&
              Same(cudaAddressModeBorder, CU_TR_ADDRESS_MODE_BORDER) &&
              Same(cudaFilterModeLinear, CU_TR_FILTER_MODE_LINEAR));

Status CheckModes(const cudaTextureDesc& texture, Values values) {
  const bool normalise = texture.readMode == cudaReadModeNormalizedFloat;
  const bool as_elements = texture.readMode == cudaReadModeElementType;
  const bool reads_integers =
      values == Values::kLargeIntegers || (values == Values::kSmallIntegers && as_elements);
  if (reads_integers && texture.filterMode == cudaFilterModeLinear)
    return cudaErrorInvalidFilterSetting;
  if (normalise && (values == Values::kLargeIntegers || values == Values::kFloats))
    return cudaErrorInvalidNormSetting;
  return as_elements && values == Values::kNormalised ? cudaErrorInvalidNormSetting : cudaSuccess;
}

}  // namespace

Status ToDriver(const cudaResourceDesc& resource, CUDA_RESOURCE_DESC* result) {
  const auto& from = resource.res;
  auto& to = result->res;
  std::memset(result, 0, sizeof *result);
  result->resType = static_cast<CUresourcetype>(resource.resType);
  Format format;
  switch (resource.resType) {
    case cudaResourceTypeArray:
      to.array.hArray = Handle(from.array.array);
      return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
      to.mipmap.hMipmappedArray = Handle(from.mipmap.mipmap);
      return cudaSuccess;
    case cudaResourceTypeLinear:
      RETURN_IF_ERROR(ToDriver(from.linear.desc, &format));
      to.linear = {Address(from.linear.devPtr), format.format, format.channels,
                   from.linear.sizeInBytes};
      return cudaSuccess;
    case cudaResourceTypePitch2D:
      RETURN_IF_ERROR(ToDriver(from.pitch2D.desc, &format));
      to.pitch2D = {Address(from.pitch2D.devPtr), format.format,       format.channels,
                    from.pitch2D.width,           from.pitch2D.height, from.pitch2D.pitchInBytes};
      return cudaSuccess;
  }
  return cudaErrorInvalidValue;
}

Status FromDriver(const CUDA_RESOURCE_DESC& resource, cudaResourceDesc* result) {
  const auto& from = resource.res;
  auto& to = result->res;
  std::memset(result, 0, sizeof *result);
  result->resType = static_cast<cudaResourceType>(resource.resType);
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY:
      to.array.array = Handle(from.array.hArray);
      return cudaSuccess;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      to.mipmap.mipmap = reinterpret_cast<cudaMipmappedArray_t>(from.mipmap.hMipmappedArray);
      return cudaSuccess;
    case CU_RESOURCE_TYPE_LINEAR:
      to.linear.devPtr = Pointer(from.linear.devPtr);
      to.linear.sizeInBytes = from.linear.sizeInBytes;
      return FromDriver({from.linear.format, from.linear.numChannels}, &to.linear.desc);
    case CU_RESOURCE_TYPE_PITCH2D:
      to.pitch2D.devPtr = Pointer(from.pitch2D.devPtr);
      to.pitch2D.width = from.pitch2D.width;
      to.pitch2D.height = from.pitch2D.height;
      to.pitch2D.pitchInBytes = from.pitch2D.pitchInBytes;
      return FromDriver({from.pitch2D.format, from.pitch2D.numChannels}, &to.pitch2D.desc);
  }
  return cudaErrorInvalidValue;
}

Status ToDriver(const cudaTextureDesc& texture, CUarray_format format, CUDA_TEXTURE_DESC* result) {
  const Values values = ValuesOf(format);
  RETURN_IF_ERROR(CheckModes(texture, values));
  CUDA_TEXTURE_DESC& to = *result = {};
  for (int i = 0; i < 3; ++i)
    to.addressMode[i] = static_cast<CUaddress_mode>(texture.addressMode[i]);
  to.filterMode = static_cast<CUfilter_mode>(texture.filterMode);
  to.maxAnisotropy = texture.maxAnisotropy;
  to.mipmapFilterMode = static_cast<CUfilter_mode>(texture.mipmapFilterMode);
  to.mipmapLevelBias = texture.mipmapLevelBias;
  to.minMipmapLevelClamp = texture.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = texture.maxMipmapLevelClamp;
  std::ranges::copy(texture.borderColor, to.borderColor);
  if (texture.readMode == cudaReadModeElementType && values == Values::kSmallIntegers) {
    to.flags |= CU_TRSF_READ_AS_INTEGER;
  }
  if (texture.normalizedCoords != 0) to.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (texture.sRGB != 0) to.flags |= CU_TRSF_SRGB;
  if (texture.disableTrilinearOptimization != 0) to.flags |= CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  if (texture.seamlessCubemap != 0) to.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
  return cudaSuccess;
}

cudaTextureDesc FromDriver(const CUDA_TEXTURE_DESC& texture, CUarray_format format) {
  const auto has = [&](unsigned flag) { return (texture.flags & flag) != 0 ? 1 : 0; };
  const Values values = ValuesOf(format);
  const bool normalised = values == Values::kNormalised ||
                          (values == Values::kSmallIntegers && has(CU_TRSF_READ_AS_INTEGER) == 0);
  cudaTextureDesc to{};
  for (int i = 0; i < 3; ++i)
    to.addressMode[i] = static_cast<cudaTextureAddressMode>(texture.addressMode[i]);
  to.filterMode = static_cast<cudaTextureFilterMode>(texture.filterMode);
  to.readMode = normalised ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  to.maxAnisotropy = texture.maxAnisotropy;
  to.mipmapFilterMode = static_cast<cudaTextureFilterMode>(texture.mipmapFilterMode);
  to.mipmapLevelBias = texture.mipmapLevelBias;
  to.minMipmapLevelClamp = texture.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = texture.maxMipmapLevelClamp;
  std::ranges::copy(texture.borderColor, to.borderColor);
  to.normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES);
  to.sRGB = has(CU_TRSF_SRGB);
  to.disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION);
  to.seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP);
  return to;
}

}  // namespace mycudart
