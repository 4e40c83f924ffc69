// OpenGL, EGL and VDPAU. EGL is opened at run time, and its tests skip without it.
#include <GL/gl.h>
#include <cuda_egl_interop.h>
#include <cuda_gl_interop.h>
#include <cuda_vdpau_interop.h>

#include "conformance/arrays.h"

namespace mycudart::test {
namespace {

using WithoutADisplay = OnGpu;

TEST_F(WithoutADisplay, GraphicsCallsFailAsNvidias) {
  cudaGraphicsResource_t resource = nullptr;
  int device = 0;
  EXPECT_AS_NVIDIA(cudaGraphicsUnregisterResource, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphicsMapResources, 0, &resource, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphicsGLRegisterBuffer, &resource, 1, 0);
  EXPECT_AS_NVIDIA(cudaGraphicsEGLRegisterImage, &resource, nullptr, 0);
  EXPECT_AS_NVIDIA(cudaGraphicsVDPAURegisterOutputSurface, &resource, 1, 0);
  EXPECT_AS_NVIDIA(cudaVDPAUGetDevice, &device, 0, nullptr);
}

// A display on the GPU, and an OpenGL context without a window.
class Graphics : public OnGpu {
 protected:
  static constexpr EGLint kNone = 0x3038;

  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped()) return;
    void* egl = dlopen("libEGL.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (egl == nullptr) GTEST_SKIP() << "It needs EGL.";
    look_up_ = reinterpret_cast<void* (*)(const char*)>(dlsym(egl, "eglGetProcAddress"));
    void* device = nullptr;
    EGLint count = 0;
    Call<unsigned>("eglQueryDevicesEXT", 1, &device, &count);
    display_ = Call<void*>("eglGetPlatformDisplayEXT", /*EGL_PLATFORM_DEVICE_EXT*/ 0x313F, device,
                           nullptr);
    if (count == 0 || Call<unsigned>("eglInitialize", display_, nullptr, nullptr) == 0 ||
        std::string(Call<const char*>("eglQueryString", display_, /*EGL_VENDOR*/ 0x3053)) !=
            "NVIDIA") {
      GTEST_SKIP() << "It needs NVIDIA's EGL.";
    }
    Call<unsigned>("eglBindAPI", /*EGL_OPENGL_API*/ 0x30A2);
    void* context = Call<void*>("eglCreateContext", display_, nullptr, nullptr, nullptr);
    ASSERT_NE(Call<unsigned>("eglMakeCurrent", display_, nullptr, nullptr, context), 0);
  }

  template <typename Result = void, typename... Arguments>
  Result Call(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(look_up_(name))(arguments...);
  }

  GLuint CreateBuffer() {
    GLuint buffer = 0;
    Call("glCreateBuffers", 1, &buffer);
    Call("glNamedBufferData", buffer, ptrdiff_t{256}, nullptr, /*GL_DYNAMIC_DRAW*/ 0x88E8);
    return buffer;
  }

  int FirstInt(GLuint buffer) {
    int value = 0;
    Call("glGetNamedBufferSubData", buffer, ptrdiff_t{0}, ptrdiff_t{4}, &value);
    return value;
  }

  void* (*look_up_)(const char*) = nullptr;
  void* display_ = nullptr;
};

using Registration = Owned<cudaGraphicsResource_t, cudaGraphicsUnregisterResource>;

TEST_F(Graphics, AKernelWritesAnOpenGlBuffer) {
  unsigned count = 0;
  int device = -1;
  EXPECT_OK(cudaGLGetDevices(&count, &device, 1, cudaGLDeviceListAll));
  EXPECT_EQ(std::pair(count, device), std::pair(1U, 0));
  const GLuint buffer = CreateBuffer();
  Registration resource;
  void* pointer = nullptr;
  size_t size = 0;
  ASSERT_OK(cudaGraphicsGLRegisterBuffer(&resource, buffer, cudaGraphicsRegisterFlagsNone));
  EXPECT_OK(cudaGraphicsResourceSetMapFlags(resource, cudaGraphicsMapFlagsWriteDiscard));
  EXPECT_EQ(cudaGraphicsResourceGetMappedPointer(&pointer, &size, resource), cudaErrorNotMapped);
  ASSERT_OK(cudaGraphicsMapResources(1, &resource));
  ASSERT_OK(cudaGraphicsResourceGetMappedPointer(&pointer, &size, resource));
  LaunchStore(static_cast<int*>(pointer), 31);
  EXPECT_OK(cudaGraphicsUnmapResources(1, &resource));
  EXPECT_EQ(std::pair(size, FirstInt(buffer)), std::pair(size_t{256}, 31));
}

TEST_F(Graphics, TheDeprecatedBufferCallsWork) {
  IN_OWN_PROCESS();
  const GLuint buffer = CreateBuffer();
  void* pointer = nullptr;
  EXPECT_OK(cudaGLSetGLDevice(0));
  EXPECT_EQ(cudaGLSetGLDevice(0), cudaErrorSetOnActiveProcess);
  ASSERT_OK(cudaGLRegisterBufferObject(buffer));
  EXPECT_OK(cudaGLSetBufferObjectMapFlags(buffer, cudaGLMapFlagsNone));
  ASSERT_OK(cudaGLMapBufferObject(&pointer, buffer));
  LaunchStore(static_cast<int*>(pointer), 1);
  EXPECT_OK(cudaGLUnmapBufferObject(buffer));
  ASSERT_OK(cudaGLMapBufferObjectAsync(&pointer, buffer, nullptr));
  EXPECT_OK(Launch(Config(), Add, static_cast<int*>(pointer), 2));
  EXPECT_OK(cudaGLUnmapBufferObjectAsync(buffer, nullptr));
  EXPECT_EQ(FirstInt(buffer), 3);
  EXPECT_OK(cudaGLUnregisterBufferObject(buffer));
}

TEST_F(Graphics, AnOpenGlTextureIsAnArray) {
  constexpr GLenum kTexture2D = 0x0DE1;
  GLuint texture = 0;
  Call("glCreateTextures", kTexture2D, 1, &texture);
  Call("glTextureStorage2D", texture, 1, /*GL_R32F*/ 0x822E, 2, 1);
  Registration resource;
  cudaArray_t array = nullptr;
  cudaMipmappedArray_t mipmap = nullptr;
  const float written[] = {1.5, 2.5};
  float read[2] = {};
  ASSERT_OK(
      cudaGraphicsGLRegisterImage(&resource, texture, kTexture2D, cudaGraphicsRegisterFlagsNone));
  ASSERT_OK(cudaGraphicsMapResources(1, &resource));
  ASSERT_OK(cudaGraphicsSubResourceGetMappedArray(&array, resource, 0, 0));
  EXPECT_OK(cudaGraphicsResourceGetMappedMipmappedArray(&mipmap, resource));
  EXPECT_OK(cudaMemcpy2DToArray(array, 0, 0, written, 8, 8, 1, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaGraphicsUnmapResources(1, &resource));
  Call("glGetTextureImage", texture, 0, /*GL_RED*/ 0x1903, /*GL_FLOAT*/ 0x1406, 8, read);
  EXPECT_THAT(read, ElementsAre(1.5, 2.5));
}

std::string Describe(const cudaEglFrame& frame) {
  std::string text = Line(frame.planeCount, frame.frameType, frame.eglColorFormat);
  for (unsigned i = 0; i < frame.planeCount; ++i) {
    const cudaEglPlaneDesc& p = frame.planeDesc[i];
    const cudaPitchedPtr& memory = frame.frame.pPitch[i];
    text += Line("/", p.width, p.height, p.depth, p.pitch, p.numChannels, Text(p.channelDesc),
                 memory.ptr, memory.pitch, memory.xsize, memory.ysize);
  }
  return text;
}

TEST_F(Graphics, FramesPassThroughAnEglStream) {
  const Buffer<char> memory(3 << 16);
  for (const auto& [format, planes] : {std::pair{cudaEglColorFormatARGB, 1U},
                                       {cudaEglColorFormatYUV420Planar, 3},
                                       {cudaEglColorFormatYUV420SemiPlanar, 2},
                                       {cudaEglColorFormatYUV422SemiPlanar, 2},
                                       {cudaEglColorFormatYUV444SemiPlanar, 2}}) {
    SCOPED_TRACE(format);
    const EGLint attributes[] = {/*EGL_SUPPORT_REUSE_NV*/ 0x3335, 0, kNone};
    void* frames = Call<void*>("eglCreateStreamKHR", display_, attributes);
    cudaEglStreamConnection consumer = nullptr;
    cudaEglStreamConnection producer = nullptr;
    ASSERT_OK(cudaEGLStreamConsumerConnect(&consumer, frames));
    ASSERT_OK(cudaEGLStreamProducerConnect(&producer, frames, 64, 32));

    cudaEglFrame frame{};
    const int more = planes == 1 ? 8 : 0;
    frame.planeDesc[0] = {
        64, 32, 1, 512, planes == 1 ? 4U : 1U, {8, more, more, more, cudaChannelFormatKindUnsigned},
        {}};
    for (size_t i = 0; i < planes; ++i)
      frame.frame.pPitch[i] = {memory.get() + (i << 16), 512, 64, 32};
    frame.planeCount = planes;
    frame.frameType = cudaEglFrameTypePitch;
    frame.eglColorFormat = format;
    ASSERT_OK(cudaEGLStreamProducerPresentFrame(&producer, frame, nullptr));

    cudaGraphicsResource_t resource = nullptr;
    cudaEglFrame expected{};
    ASSERT_OK(cudaEGLStreamConsumerAcquireFrame(&consumer, &resource, nullptr, 16000));
    EXPECT_OK(cudaGraphicsResourceGetMappedEglFrame(&frame, resource, 0, 0));
    EXPECT_OK(NVIDIA(cudaGraphicsResourceGetMappedEglFrame)(&expected, resource, 0, 0));
    EXPECT_EQ(Describe(frame), Describe(expected));
    EXPECT_OK(cudaEGLStreamConsumerReleaseFrame(&consumer, resource, nullptr));
    EXPECT_OK(cudaEGLStreamProducerReturnFrame(&producer, &frame, nullptr));
    EXPECT_EQ(frame.frame.pPitch[0].ptr, memory.get());
    EXPECT_OK(cudaEGLStreamProducerDisconnect(&producer));
    EXPECT_OK(cudaEGLStreamConsumerDisconnect(&consumer));
  }
}

}  // namespace
}  // namespace mycudart::test
