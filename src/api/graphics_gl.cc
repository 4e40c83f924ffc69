// OpenGL interoperability.
#include <GL/gl.h>
#include <cuda_gl_interop.h>

#include "runtime/device.h"
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaGLDeviceListNextFrame, CU_GL_DEVICE_LIST_NEXT_FRAME) &&
              Same(cudaGraphicsRegisterFlagsTextureGather,
                   CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER));

MYCUDART_EXPORT cudaError_t cudaGLGetDevices(unsigned* count, int* devices, unsigned capacity,
                                             cudaGLDeviceList list) {
  return Entry<Needs::kDriver>(Args(count, devices, capacity, list), [=] {
    return driver::cuGLGetDevices(count, devices, capacity, static_cast<CUGLDeviceList>(list));
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource_t* resource,
                                                         GLuint buffer, unsigned flags) {
  return Entry(Args(resource, buffer, flags), [=] {
    return driver::cuGraphicsGLRegisterBuffer(Mirror<CUgraphicsResource>(resource), buffer, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsGLRegisterImage(cudaGraphicsResource_t* resource,
                                                        GLuint image, GLenum target,
                                                        unsigned flags) {
  return Entry(Args(resource, image, target, flags), [=] {
    return driver::cuGraphicsGLRegisterImage(Mirror<CUgraphicsResource>(resource), image, target,
                                             flags);
  });
}

// The rest is deprecated.

MYCUDART_EXPORT cudaError_t cudaGLSetGLDevice(int device) {
  return Entry<Needs::kDriver>(Args(device), [=]() -> Status {
    RETURN_IF_ERROR(CheckDeviceIsUnused(device));
    return UseDevice(device);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLRegisterBufferObject(GLuint buffer) {
  return Entry(Args(buffer), [=] { return driver::cuGLRegisterBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLUnregisterBufferObject(GLuint buffer) {
  return Entry(Args(buffer), [=] { return driver::cuGLUnregisterBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLSetBufferObjectMapFlags(GLuint buffer, unsigned flags) {
  return Entry(Args(buffer, flags),
               [=] { return driver::cuGLSetBufferObjectMapFlags(buffer, flags); });
}

MYCUDART_EXPORT cudaError_t cudaGLMapBufferObject(void** pointer, GLuint buffer) {
  return Entry(Args(pointer, buffer), [=] {
    size_t size = 0;
    return driver::cuGLMapBufferObject(Mirror<CUdeviceptr>(pointer), &size, buffer);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLMapBufferObjectAsync(void** pointer, GLuint buffer,
                                                       cudaStream_t stream) {
  return Entry(Args(pointer, buffer, stream), [=] {
    size_t size = 0;
    return driver::cuGLMapBufferObjectAsync(Mirror<CUdeviceptr>(pointer), &size, buffer, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaGLUnmapBufferObject(GLuint buffer) {
  return Entry(Args(buffer), [=] { return driver::cuGLUnmapBufferObject(buffer); });
}

MYCUDART_EXPORT cudaError_t cudaGLUnmapBufferObjectAsync(GLuint buffer, cudaStream_t stream) {
  return Entry(Args(buffer, stream),
               [=] { return driver::cuGLUnmapBufferObjectAsync(buffer, stream); });
}
