// Texture and surface objects.
#include "convert/texture.h"

#include "convert/format.h"
#include "runtime/array.h"
#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaResViewFormatUnsignedBlockCompressed7, CU_RES_VIEW_FORMAT_UNSIGNED_BC7));

Status GetResource(auto get, unsigned long long object, cudaResourceDesc* resource) {
  if (resource == nullptr) return cudaErrorInvalidValue;
  CUDA_RESOURCE_DESC found{};
  RETURN_IF_ERROR(get(&found, object));
  return FromDriver(found, resource);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object,
                                                    const cudaResourceDesc* resource,
                                                    const cudaTextureDesc* texture,
                                                    const cudaResourceViewDesc* view) {
  return Entry(Args(object, resource, texture, view), [=]() -> Status {
    if (object == nullptr || resource == nullptr) return cudaErrorInvalidValue;
    if (texture == nullptr) return cudaErrorInvalidResourceHandle;
    CUDA_RESOURCE_DESC driver_resource{};
    CUDA_TEXTURE_DESC driver_texture{};
    CUarray_format format{};
    RETURN_IF_ERROR(ToDriver(*resource, &driver_resource));
    RETURN_IF_ERROR(GetFormat(driver_resource, &format));
    RETURN_IF_ERROR(ToDriver(*texture, format, &driver_texture));
    CUDA_RESOURCE_VIEW_DESC driver_view{};
    if (view != nullptr) driver_view = WithoutReserved<CUDA_RESOURCE_VIEW_DESC>(*view);
    return driver::cuTexObjectCreate(object, &driver_resource, &driver_texture,
                                     view != nullptr ? &driver_view : nullptr);
  });
}

MYCUDART_EXPORT cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
  return Entry(Args(object), [=] { return driver::cuTexObjectDestroy(object); });
}

MYCUDART_EXPORT cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                                             cudaTextureObject_t object) {
  return Entry(Args(resource, object),
               [=] { return GetResource(driver::cuTexObjectGetResourceDesc, object, resource); });
}

MYCUDART_EXPORT cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* texture,
                                                            cudaTextureObject_t object) {
  return Entry(Args(texture, object), [=]() -> Status {
    if (texture == nullptr) return cudaErrorInvalidValue;
    CUDA_RESOURCE_DESC resource{};
    CUDA_TEXTURE_DESC found{};
    CUarray_format format{};
    RETURN_IF_ERROR(driver::cuTexObjectGetResourceDesc(&resource, object));
    RETURN_IF_ERROR(driver::cuTexObjectGetTextureDesc(&found, object));
    RETURN_IF_ERROR(GetFormat(resource, &format));
    *texture = FromDriver(found, format);
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view,
                                                                 cudaTextureObject_t object) {
  return Entry(Args(view, object), [=]() -> Status {
    CUDA_RESOURCE_VIEW_DESC found{};
    static_assert(sizeof *view <= sizeof found);  // CUDA 12's lacks the reserved words.
    RETURN_IF_ERROR(
        driver::cuTexObjectGetResourceViewDesc(view != nullptr ? &found : nullptr, object));
    if (view != nullptr) std::memcpy(view, &found, sizeof *view);
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* object,
                                                    const cudaResourceDesc* resource) {
  return Entry(Args(object, resource), [=]() -> Status {
    if (object == nullptr || resource == nullptr) return cudaErrorInvalidValue;
    CUDA_RESOURCE_DESC driver_resource{};
    CUarray_format format{};
    RETURN_IF_ERROR(ToDriver(*resource, &driver_resource));
    RETURN_IF_ERROR(GetFormat(driver_resource, &format));  // Refuses a bad array as a bad handle.
    return driver::cuSurfObjectCreate(object, &driver_resource);
  });
}

MYCUDART_EXPORT cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) {
  return Entry(Args(object), [=] { return driver::cuSurfObjectDestroy(object); });
}

MYCUDART_EXPORT cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource,
                                                             cudaSurfaceObject_t object) {
  return Entry(Args(resource, object),
               [=] { return GetResource(driver::cuSurfObjectGetResourceDesc, object, resource); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(
    size_t* width, const cudaChannelFormatDesc* channels, int device) {
  return Entry<Needs::kDriver>(Args(width, channels, device), [=]() -> Status {
    if (width == nullptr || channels == nullptr) return cudaErrorInvalidValue;
    Format format;
    RETURN_IF_ERROR(ToDriver(*channels, &format));
    return driver::cuDeviceGetTexture1DLinearMaxWidth(width, format.format, format.channels,
                                                      device);
  });
}
