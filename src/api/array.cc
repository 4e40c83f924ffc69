// Memory management: arrays and mipmapped arrays.
#include "runtime/array.h"

#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

MYCUDART_EXPORT cudaError_t cudaMalloc3DArray(cudaArray_t* array,
                                              const cudaChannelFormatDesc* channels,
                                              cudaExtent extent, unsigned flags) {
  return Entry(Args(array, channels, extent, flags), [=]() -> Status {
    if (array == nullptr) return cudaErrorInvalidValue;
    *array = nullptr;
    CUDA_ARRAY3D_DESCRIPTOR descriptor{};
    RETURN_IF_ERROR(DescribeArray(channels, extent, flags, &descriptor));
    return driver::cuArray3DCreate(Mirror<CUarray>(array), &descriptor);
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocArray(cudaArray_t* array,
                                            const cudaChannelFormatDesc* channels, size_t width,
                                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, channels, {width, height, 0}, flags);
}

MYCUDART_EXPORT cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap,
                                                     const cudaChannelFormatDesc* channels,
                                                     cudaExtent extent, unsigned levels,
                                                     unsigned flags) {
  return Entry(Args(mipmap, channels, extent, levels, flags), [=]() -> Status {
    if (mipmap == nullptr) return cudaErrorInvalidValue;
    *mipmap = nullptr;
    CUDA_ARRAY3D_DESCRIPTOR descriptor{};
    RETURN_IF_ERROR(DescribeArray(channels, extent, flags, &descriptor));
    return driver::cuMipmappedArrayCreate(Mirror<CUmipmappedArray>(mipmap), &descriptor, levels);
  });
}

MYCUDART_EXPORT cudaError_t cudaFreeArray(cudaArray_t array) {
  return Entry(Args(array), [=] {
    return array != nullptr ? driver::cuArrayDestroy(Handle(array)) : cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  return Entry(Args(mipmap), [=] {
    return mipmap != nullptr ? driver::cuMipmappedArrayDestroy(Handle(mipmap)) : cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array,
                                                       cudaMipmappedArray_const_t mipmap,
                                                       unsigned level) {
  return Entry(Args(array, mipmap, level), [=] {
    return driver::cuMipmappedArrayGetLevel(Mirror<CUarray>(array), Handle(mipmap), level);
  });
}

MYCUDART_EXPORT cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent,
                                             unsigned* flags, cudaArray_t array) {
  return Entry(Args(channels, extent, flags, array), [=]() -> Status {
    ArrayInfo info;
    RETURN_IF_ERROR(GetArrayInfo(Handle(array), &info));
    if (extent != nullptr) *extent = info.extent;
    if (flags != nullptr) *flags = info.flags;
    return channels != nullptr ? FromDriver(info.format, channels) : cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* channels,
                                               cudaArray_const_t array) {
  return Entry(Args(channels, array), [=]() -> Status {
    if (channels == nullptr) return cudaErrorInvalidValue;
    ArrayInfo info;
    RETURN_IF_ERROR(GetArrayInfo(Handle(array), &info));
    return FromDriver(info.format, channels);
  });
}

MYCUDART_EXPORT cudaError_t cudaArrayGetPlane(cudaArray_t* plane, cudaArray_t array,
                                              unsigned index) {
  return Entry(Args(plane, array, index), [=] {
    return driver::cuArrayGetPlane(Mirror<CUarray>(plane), Handle(array), index);
  });
}

MYCUDART_EXPORT cudaError_t cudaArrayGetMemoryRequirements(
    cudaArrayMemoryRequirements* requirements, cudaArray_t array, int device) {
  return Entry(Args(requirements, array, device), [=] {
    return driver::cuArrayGetMemoryRequirements(
        Mirror<CUDA_ARRAY_MEMORY_REQUIREMENTS>(requirements), Handle(array), device);
  });
}

MYCUDART_EXPORT cudaError_t cudaMipmappedArrayGetMemoryRequirements(
    cudaArrayMemoryRequirements* requirements, cudaMipmappedArray_t mipmap, int device) {
  return Entry(Args(requirements, mipmap, device), [=] {
    return driver::cuMipmappedArrayGetMemoryRequirements(
        Mirror<CUDA_ARRAY_MEMORY_REQUIREMENTS>(requirements), Handle(mipmap), device);
  });
}

MYCUDART_EXPORT cudaError_t cudaArrayGetSparseProperties(cudaArraySparseProperties* properties,
                                                         cudaArray_t array) {
  return Entry(Args(properties, array), [=] {
    return driver::cuArrayGetSparseProperties(Mirror<CUDA_ARRAY_SPARSE_PROPERTIES>(properties),
                                              Handle(array));
  });
}

MYCUDART_EXPORT cudaError_t cudaMipmappedArrayGetSparseProperties(
    cudaArraySparseProperties* properties, cudaMipmappedArray_t mipmap) {
  return Entry(Args(properties, mipmap), [=] {
    return driver::cuMipmappedArrayGetSparseProperties(
        Mirror<CUDA_ARRAY_SPARSE_PROPERTIES>(properties), Handle(mipmap));
  });
}
