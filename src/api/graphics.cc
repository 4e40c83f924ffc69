// Graphics interoperability: what is common to OpenGL, EGL and VDPAU.
#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaGraphicsMapFlagsWriteDiscard, CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD));

CUgraphicsResource Handle(cudaGraphicsResource_t resource) {
  return reinterpret_cast<CUgraphicsResource>(resource);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaGraphicsUnregisterResource(cudaGraphicsResource_t resource) {
  return Entry(Args(resource),
               [=] { return driver::cuGraphicsUnregisterResource(Handle(resource)); });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsResourceSetMapFlags(cudaGraphicsResource_t resource,
                                                            unsigned flags) {
  return Entry(Args(resource, flags),
               [=] { return driver::cuGraphicsResourceSetMapFlags(Handle(resource), flags); });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsMapResources(int count, cudaGraphicsResource_t* resources,
                                                     cudaStream_t stream) {
  return Entry(Args(count, resources, stream), [=] {
    return driver::cuGraphicsMapResources(count, Mirror<CUgraphicsResource>(resources), stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsUnmapResources(int count, cudaGraphicsResource_t* resources,
                                                       cudaStream_t stream) {
  return Entry(Args(count, resources, stream), [=] {
    return driver::cuGraphicsUnmapResources(count, Mirror<CUgraphicsResource>(resources), stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsResourceGetMappedPointer(void** pointer, size_t* size,
                                                                 cudaGraphicsResource_t resource) {
  return Entry(Args(pointer, size, resource), [=] {
    return driver::cuGraphicsResourceGetMappedPointer(Mirror<CUdeviceptr>(pointer), size,
                                                      Handle(resource));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsSubResourceGetMappedArray(cudaArray_t* array,
                                                                  cudaGraphicsResource_t resource,
                                                                  unsigned index, unsigned level) {
  return Entry(Args(array, resource, index, level), [=] {
    return driver::cuGraphicsSubResourceGetMappedArray(Mirror<CUarray>(array), Handle(resource),
                                                       index, level);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsResourceGetMappedMipmappedArray(
    cudaMipmappedArray_t* mipmap, cudaGraphicsResource_t resource) {
  return Entry(Args(mipmap, resource), [=] {
    return driver::cuGraphicsResourceGetMappedMipmappedArray(Mirror<CUmipmappedArray>(mipmap),
                                                             Handle(resource));
  });
}
