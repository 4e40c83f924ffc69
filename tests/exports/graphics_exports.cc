// OpenGL, EGL and VDPAU.
#include <GL/gl.h>
#include <cudaEGL.h>
#include <cuda_egl_interop.h>
#include <cuda_gl_interop.h>
#include <cuda_vdpau_interop.h>

#include "exports/spy.h"

namespace mycudart::test {
namespace {

TEST(Exports, GraphicsResources) {
  FORWARDS(cudaGraphicsUnregisterResource, cuGraphicsUnregisterResource);
  FORWARDS(cudaGraphicsResourceSetMapFlags, cuGraphicsResourceSetMapFlags);
  FORWARDS(cudaGraphicsMapResources, cuGraphicsMapResources);
  FORWARDS(cudaGraphicsUnmapResources, cuGraphicsUnmapResources);
  FORWARDS(cudaGraphicsResourceGetMappedPointer, cuGraphicsResourceGetMappedPointer);
  FORWARDS(cudaGraphicsSubResourceGetMappedArray, cuGraphicsSubResourceGetMappedArray);
  FORWARDS(cudaGraphicsResourceGetMappedMipmappedArray, cuGraphicsResourceGetMappedMipmappedArray);
}

TEST(Exports, OpenGl) {
  FORWARDS(cudaGLGetDevices, cuGLGetDevices);
  FORWARDS(cudaGraphicsGLRegisterBuffer, cuGraphicsGLRegisterBuffer);
  FORWARDS(cudaGraphicsGLRegisterImage, cuGraphicsGLRegisterImage);
  FORWARDS(cudaGLRegisterBufferObject, cuGLRegisterBufferObject);
  FORWARDS(cudaGLUnregisterBufferObject, cuGLUnregisterBufferObject);
  FORWARDS(cudaGLSetBufferObjectMapFlags, cuGLSetBufferObjectMapFlags);
  FORWARDS(cudaGLUnmapBufferObject, cuGLUnmapBufferObject);
  FORWARDS(cudaGLUnmapBufferObjectAsync, cuGLUnmapBufferObjectAsync);
  void* pointer = nullptr;
  CALLS(cudaGLMapBufferObject, (&pointer, 5), cuGLMapBufferObject, &pointer, Returns(size_t{1}), 5);
  CALLS(cudaGLMapBufferObjectAsync, (&pointer, 5, stream), cuGLMapBufferObjectAsync, &pointer,
        Returns(size_t{1}), 5, kStream);

  int device = 0;
  EXPECT_EQ(EXPORT(cudaGLSetGLDevice)(2), cudaSuccess);
  EXPECT_EQ(cudaGetDevice(&device), cudaSuccess);
  EXPECT_EQ(device, 2);
  EXPECT_EQ(cudaSetDevice(0), cudaSuccess);
}

TEST(Exports, Egl) {
  FORWARDS(cudaGraphicsEGLRegisterImage, cuGraphicsEGLRegisterImage);
  FORWARDS(cudaEventCreateFromEGLSync, cuEventCreateFromEGLSync);
  FORWARDS(cudaEGLStreamConsumerConnect, cuEGLStreamConsumerConnect);
  FORWARDS(cudaEGLStreamConsumerConnectWithFlags, cuEGLStreamConsumerConnectWithFlags);
  FORWARDS(cudaEGLStreamConsumerDisconnect, cuEGLStreamConsumerDisconnect);
  FORWARDS(cudaEGLStreamConsumerAcquireFrame, cuEGLStreamConsumerAcquireFrame);
  FORWARDS(cudaEGLStreamConsumerReleaseFrame, cuEGLStreamConsumerReleaseFrame);
  FORWARDS(cudaEGLStreamProducerConnect, cuEGLStreamProducerConnect);
  FORWARDS(cudaEGLStreamProducerDisconnect, cuEGLStreamProducerDisconnect);
  auto* connection = Fake<cudaEglStreamConnection*>(0);
  auto* resource = Fake<cudaGraphicsResource_t>(1);
  auto* streams = Fake<cudaStream_t*>(2);
  const CUeglFrame frame{{.pPitch = {Scratch(3)}},
                         10,
                         20,
                         1,
                         64,
                         1,
                         4,
                         CU_EGL_FRAME_TYPE_PITCH,
                         CU_EGL_COLOR_FORMAT_ARGB,
                         CU_AD_FORMAT_UNSIGNED_INT8};
  cudaEglFrame found[2] = {};
  CALLS(cudaGraphicsResourceGetMappedEglFrame, (&found[0], resource, 4, 5),
        cuGraphicsResourceGetMappedEglFrame, Returns(frame), resource, 4, 5);
  CALLS(cudaEGLStreamProducerReturnFrame, (connection, &found[1], streams),
        cuEGLStreamProducerReturnFrame, connection, Returns(frame), streams);
  for (const cudaEglFrame& one : found) {
    // The frame goes on the stack, and so comes after the six registers.
    CALLS(cudaEGLStreamProducerPresentFrame, (connection, one, streams),
          cuEGLStreamProducerPresentFrame, connection, streams);
    EXPECT_EQ(std::memcmp(&LastArguments()[6], &frame,
                          offsetof(CUeglFrame, cuFormat) + sizeof frame.cuFormat),
              0);
  }
}

TEST(Exports, Vdpau) {
  FORWARDS(cudaVDPAUGetDevice, cuVDPAUGetDevice);
  FORWARDS(cudaGraphicsVDPAURegisterVideoSurface, cuGraphicsVDPAURegisterVideoSurface);
  FORWARDS(cudaGraphicsVDPAURegisterOutputSurface, cuGraphicsVDPAURegisterOutputSurface);
  auto* get_proc_address = Fake<VdpGetProcAddress*>(0);
  CALLS(cudaVDPAUSetVDPAUDevice, (3, 8, get_proc_address), cuVDPAUCtxCreate, kAny, 0, 3, 8,
        get_proc_address);
  EXPECT_EQ(cudaSetDevice(0), cudaSuccess);
}

}  // namespace
}  // namespace mycudart::test
