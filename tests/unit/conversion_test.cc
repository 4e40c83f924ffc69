// The runtime's structs to the driver's, and back. Those that ask the driver about an array or a
// kernel are in tests/exports.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "convert/array.h"
#include "convert/egl_frame.h"
#include "convert/shaped_copy.h"
#include "convert/texture.h"
#include "errors/errors.h"

namespace mycudart {
namespace {

auto Fields(const cudaChannelFormatDesc& d) { return std::tuple(d.x, d.y, d.z, d.w, d.f); }

template <typename T>
T* At(uintptr_t address) {
  return reinterpret_cast<T*>(address);
}

constexpr cudaChannelFormatDesc kFourBytes{8, 8, 8, 8, cudaChannelFormatKindUnsigned};

TEST(Conversions, ADriverResultThatTheRuntimeLacksIsUnknown) {
  EXPECT_EQ(Translate(CUDA_ERROR_NO_BINARY_FOR_GPU), cudaErrorNoKernelImageForDevice);
  EXPECT_EQ(Translate(CUDA_ERROR_DEINITIALIZED), cudaErrorCudartUnloading);
  for (const int drivers_own : {47, 202, 916, 998})
    EXPECT_EQ(Translate(static_cast<CUresult>(drivers_own)), cudaErrorUnknown);
}

TEST(Conversions, EachKindOfChannelHasAFormatOfItsOwnAndComesBack) {
  std::set<std::pair<CUarray_format, unsigned>> formats;
  for (int kind = 0; kind <= cudaChannelFormatKindUnsignedNormalized1010102; ++kind) {
    const size_t before = formats.size();
    for (const int bits : {8, 10, 16, 32}) {
      for (int count = 1; count <= 4; ++count) {
        const cudaChannelFormatDesc there{bits, count > 1 ? bits : 0, count > 2 ? bits : 0,
                                          count < 4    ? 0
                                          : bits == 10 ? 2
                                                       : bits,
                                          static_cast<cudaChannelFormatKind>(kind)};
        Format format;
        cudaChannelFormatDesc back{};
        if (!ToDriver(there, &format).ok()) continue;
        EXPECT_TRUE(formats.emplace(format.format, format.channels).second) << kind;
        EXPECT_TRUE(FromDriver(format, &back).ok());
        EXPECT_EQ(Fields(back), Fields(there));
      }
    }
    EXPECT_EQ(formats.size() != before, kind != cudaChannelFormatKindNone) << kind;
  }
}

TEST(Conversions, ChannelsThatAreUnequalOrThreeOrHaveAGapAreRefused) {
  constexpr auto kKind = cudaChannelFormatKindUnsigned;
  Format format;
  for (const cudaChannelFormatDesc bad : {cudaChannelFormatDesc{8, 16, 0, 0, kKind},
                                          {8, 8, 8, 0, kKind},
                                          {8, 0, 8, 0, kKind},
                                          {0, 0, 0, 0, kKind},
                                          {8, 0, 0, 0, cudaChannelFormatKindFloat}})
    EXPECT_EQ(ToDriver(bad, &format).code(), cudaErrorInvalidChannelDescriptor);
}

TEST(Conversions, ATexelIsAnElementOrACompressedBlock) {
  Texel texel;
  ASSERT_TRUE(GetTexel({CU_AD_FORMAT_HALF, 4}, &texel).ok());
  EXPECT_EQ(std::tuple(texel.bytes, texel.side), std::tuple(8, 1));
  ASSERT_TRUE(GetTexel({CU_AD_FORMAT_BC7_UNORM, 4}, &texel).ok());
  EXPECT_EQ(std::tuple(texel.bytes, texel.side), std::tuple(16, 4));
  EXPECT_FALSE(GetTexel({CU_AD_FORMAT_HALF, 0}, &texel).ok());
}

TEST(Conversions, EachKindOfResourceComesBack) {
  std::array<cudaResourceDesc, 4> resources{};
  resources[0].res.array = {At<cudaArray>(0x10)};
  resources[1].res.mipmap = {At<cudaMipmappedArray>(0x20)};
  resources[2].res.linear.devPtr = resources[3].res.pitch2D.devPtr = At<void>(0x30);
  resources[2].res.linear.desc = resources[3].res.pitch2D.desc = kFourBytes;
  resources[2].res.linear.sizeInBytes = 64;
  resources[3].res.pitch2D.width = 5;
  resources[3].res.pitch2D.height = 6;
  resources[3].res.pitch2D.pitchInBytes = 32;
  CUDA_RESOURCE_DESC converted{};
  for (int type = 0; cudaResourceDesc& there : resources) {
    there.resType = static_cast<cudaResourceType>(type++);
    cudaResourceDesc back{};
    ASSERT_TRUE(ToDriver(there, &converted).ok() && FromDriver(converted, &back).ok());
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both began as zeros.
    EXPECT_EQ(std::memcmp(&there, &back, sizeof back), 0) << there.resType;
  }
  const auto& [pointer, format, channels, width, height, pitch] = converted.res.pitch2D;
  EXPECT_EQ(std::tuple(pointer, format, channels, width, height, pitch),
            std::tuple(0x30, CU_AD_FORMAT_UNSIGNED_INT8, 4, 5, 6, 32));
}

TEST(Conversions, ATexturesModesAndFlagsComeBack) {
  const auto fields = [](const cudaTextureDesc& t) {
    return std::tuple(t.addressMode[0], t.addressMode[1], t.addressMode[2], t.filterMode,
                      t.readMode, t.sRGB, t.borderColor[3], t.normalizedCoords, t.maxAnisotropy,
                      t.mipmapFilterMode, t.mipmapLevelBias, t.minMipmapLevelClamp,
                      t.maxMipmapLevelClamp, t.disableTrilinearOptimization, t.seamlessCubemap);
  };
  const std::pair<int cudaTextureDesc::*, unsigned> flags[] = {
      {&cudaTextureDesc::sRGB, CU_TRSF_SRGB},
      {&cudaTextureDesc::normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES},
      {&cudaTextureDesc::disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION},
      {&cudaTextureDesc::seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP}};
  for (const auto& [field, flag] : flags) {
    for (const bool normalise : {false, true}) {
      cudaTextureDesc there{{cudaAddressModeBorder, cudaAddressModeMirror, cudaAddressModeClamp},
                            normalise ? cudaFilterModeLinear : cudaFilterModePoint,
                            normalise ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
                            0,
                            {1, 2, 3, 4},
                            0,
                            5,
                            cudaFilterModeLinear,
                            6,
                            7,
                            8,
                            0,
                            0};
      there.*field = 1;
      CUDA_TEXTURE_DESC converted{};
      ASSERT_TRUE(ToDriver(there, CU_AD_FORMAT_UNSIGNED_INT8, &converted).ok());
      EXPECT_EQ(converted.flags, flag | (normalise ? 0 : CU_TRSF_READ_AS_INTEGER));
      EXPECT_EQ(fields(FromDriver(converted, CU_AD_FORMAT_UNSIGNED_INT8)), fields(there));
    }
  }
}

TEST(Conversions, ATexturesModesHaveToSuitItsFormat) {
  cudaTextureDesc texture{};
  CUDA_TEXTURE_DESC converted{};
  EXPECT_EQ(ToDriver(texture, CU_AD_FORMAT_UNORM_INT8X1, &converted).code(),
            cudaErrorInvalidNormSetting);
  texture.filterMode = cudaFilterModeLinear;
  EXPECT_EQ(ToDriver(texture, CU_AD_FORMAT_SIGNED_INT8, &converted).code(),
            cudaErrorInvalidFilterSetting);
  texture.readMode = cudaReadModeNormalizedFloat;
  EXPECT_EQ(ToDriver(texture, CU_AD_FORMAT_FLOAT, &converted).code(), cudaErrorInvalidNormSetting);
}

TEST(Conversions, BoxesOfEachKindComeBack) {
  const auto end = [](const cudaPos& at, const cudaPitchedPtr& in) {
    return std::tuple(at.x, at.y, at.z, in.ptr, in.pitch, in.ysize);
  };
  std::mt19937 random(1);
  for (int kind = cudaMemcpyHostToHost; kind <= cudaMemcpyDefault; ++kind) {
    const auto few = [&] { return size_t{1 + random() % 50}; };
    const cudaMemcpy3DParms there{nullptr,
                                  {few(), few(), few()},
                                  {At<void>(0x1000), 50 + few(), 0, 50 + few()},
                                  nullptr,
                                  {few(), few(), few()},
                                  {At<void>(0x2000), 50 + few(), 0, 50 + few()},
                                  {few(), few(), few()},
                                  static_cast<cudaMemcpyKind>(kind)};
    CUDA_MEMCPY3D converted{};
    cudaMemcpy3DParms back{};
    ASSERT_TRUE(ToDriver(&there, nullptr, &converted).ok() &&
                FromDriver(converted, nullptr, &back).ok());
    EXPECT_EQ(end(back.srcPos, back.srcPtr), end(there.srcPos, there.srcPtr));
    EXPECT_EQ(end(back.dstPos, back.dstPtr), end(there.dstPos, there.dstPtr));
    EXPECT_EQ(std::tuple(back.extent.width, back.extent.height, back.extent.depth, back.kind),
              std::tuple(there.extent.width, there.extent.height, there.extent.depth, there.kind));
  }
}

TEST(Conversions, AnEglFramesLaterPlanesFollowFromItsColourFormat) {
  const CUeglFrame there{{.pPitch = {At<void>(0x10), At<void>(0x20)}},
                         64,
                         32,
                         1,
                         128,
                         2,
                         1,
                         CU_EGL_FRAME_TYPE_PITCH,
                         CU_EGL_COLOR_FORMAT_YUV420_SEMIPLANAR,
                         CU_AD_FORMAT_UNSIGNED_INT8};
  cudaEglFrame frame{};
  ASSERT_TRUE(FromDriver(there, &frame).ok());
  const cudaEglPlaneDesc& chroma = frame.planeDesc[1];
  EXPECT_EQ(std::tuple(chroma.width, chroma.height, frame.frame.pPitch[1].ptr),
            std::tuple(32, 16, At<void>(0x20)));
  EXPECT_EQ(Fields(chroma.channelDesc), std::tuple(8, 8, 0, 0, cudaChannelFormatKindUnsigned));
  CUeglFrame back{};
  ASSERT_TRUE(ToDriver(frame, &back).ok());
  EXPECT_EQ(std::memcmp(&back, &there, offsetof(CUeglFrame, cuFormat) + sizeof there.cuFormat), 0);
  frame.planeCount = 4;
  EXPECT_EQ(ToDriver(frame, &back).code(), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace mycudart
