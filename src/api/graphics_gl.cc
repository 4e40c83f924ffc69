// OpenGL interoperability.
#include <cuda_gl_interop.h>

#include "runtime/device.h"
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGLDeviceListNextFrame, CU_GL_DEVICE_LIST_NEXT_FRAME) &&
              Same(cudaGraphicsRegisterFlagsTextureGather,
                   CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER));

MYCUDART_EXPORT cudaError_t cudaGLGetDevices(unsigned* count, int* devices, unsigned capacity,
                                             cudaGLDeviceList list) {
  return Entry<Needs::kDriver>([=] {
    return driver::cuGLGetDevices(count, devices, capacity, static_cast<CUGLDeviceList>(list));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource_t* resource,
                                                         GLuint buffer, unsigned flags) {
  return Entry([=] {
    return driver::cuGraphicsGLRegisterBuffer(Mirror<CUgraphicsResource>(resource), buffer, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsGLRegisterImage(cudaGraphicsResource_t* resource,
                                                        GLuint image, GLenum target,
                                                        unsigned flags) {
  return Entry([=] {
    return driver::cuGraphicsGLRegisterImage(Mirror<CUgraphicsResource>(resource), image, target,
                                             flags);
  });
}

// The rest is deprecated.

MYCUDART_EXPORT cudaError_t cudaGLSetGLDevice(int device) {
  return Entry<Needs::kDriver>([=]() -> Status {
    RETURN_IF_ERROR(CheckDeviceIsUnused(device));
    return UseDevice(device);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLRegisterBufferObject(GLuint buffer) {
  return Entry([=] { return driver::cuGLRegisterBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLUnregisterBufferObject(GLuint buffer) {
  return Entry([=] { return driver::cuGLUnregisterBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLSetBufferObjectMapFlags(GLuint buffer, unsigned flags) {
  return Entry([=] { return driver::cuGLSetBufferObjectMapFlags(buffer, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGLMapBufferObject(void** pointer, GLuint buffer) {
  return Entry([=] {
    size_t size = 0;
    return driver::cuGLMapBufferObject(Mirror<CUdeviceptr>(pointer), &size, buffer);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLMapBufferObjectAsync(void** pointer, GLuint buffer,
                                                       cudaStream_t stream) {
  return Entry([=] {
    size_t size = 0;
    return driver::cuGLMapBufferObjectAsync(Mirror<CUdeviceptr>(pointer), &size, buffer, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLUnmapBufferObject(GLuint buffer) {
  return Entry([=] { return driver::cuGLUnmapBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLUnmapBufferObjectAsync(GLuint buffer, cudaStream_t stream) {
  return Entry([=] { return driver::cuGLUnmapBufferObjectAsync(buffer, stream); });
}
