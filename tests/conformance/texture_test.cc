#include "conformance/arrays.h"

namespace mycudart::test {
namespace {

using Textures = OnGpu;
using Texture = Owned<cudaTextureObject_t, cudaDestroyTextureObject>;

cudaResourceDesc Resource(cudaResourceType type) {
  cudaResourceDesc resource;
  std::memset(&resource, 0, sizeof resource);
  resource.resType = type;
  return resource;
}

cudaResourceDesc Resource(cudaArray_t array) {
  cudaResourceDesc resource = Resource(cudaResourceTypeArray);
  resource.res.array.array = array;
  return resource;
}

float Sample(cudaTextureObject_t texture, float x, float y, float level = 0) {
  const Buffer<float> out;
  EXPECT_OK(Launch(Config(), Fetch, out.get(), texture, x, y, level));
  return out.Value();
}

std::string Hex(const auto& value) { return testing::PrintToString(value); }

// The error, what the driver was given, and what reads back.
std::string Try(bool nvidia, const cudaResourceDesc& resource, const cudaTextureDesc& modes,
                const cudaResourceViewDesc* view = nullptr) {
  Texture texture;
  const auto create = nvidia ? NVIDIA(cudaCreateTextureObject) : cudaCreateTextureObject;
  if (const cudaError_t error = create(&texture, &resource, &modes, view))
    return Line("error", error);
  CUDA_TEXTURE_DESC given{};
  cudaTextureDesc back{};
  cudaResourceDesc resource_back{};
  CU(cuTexObjectGetTextureDesc)(&given, texture);
  (nvidia ? NVIDIA(cudaGetTextureObjectTextureDesc) : cudaGetTextureObjectTextureDesc)(&back,
                                                                                       texture);
  (nvidia ? NVIDIA(cudaGetTextureObjectResourceDesc) : cudaGetTextureObjectResourceDesc)(
      &resource_back, texture);
  std::ranges::fill(back.borderColor, 0);  // The driver does not tell, and NVIDIA's gives garbage.
  return Line("flags", given.flags, "read", back.readMode, Hex(given), Hex(back),
              Hex(resource_back));
}

TEST_F(Textures, ModesAreJudgedAsByNvidiasForEveryFormat) {
  const Buffer<char> memory(1 << 16);
  Sweep sweep;
  for (const cudaChannelFormatDesc& channels : ManyChannelDescriptions()) {
    Owned<cudaArray_t, cudaFreeArray> array;
    if (cudaMallocArray(&array, &channels, 16, 8) != cudaSuccess) continue;
    cudaResourceDesc linear = Resource(cudaResourceTypeLinear);
    cudaResourceDesc pitched = Resource(cudaResourceTypePitch2D);
    linear.res.linear = {memory.get(), channels, 4096};
    pitched.res.pitch2D = {memory.get(), channels, 16, 8, 512};
    for (const cudaResourceDesc& resource : {Resource(array), linear, pitched}) {
      for (int bits = 0; bits < 8; ++bits) {
        cudaTextureDesc modes{};
        modes.readMode = static_cast<cudaTextureReadMode>(bits & 1);
        modes.filterMode = static_cast<cudaTextureFilterMode>(bits >> 1 & 1);
        modes.mipmapFilterMode = static_cast<cudaTextureFilterMode>(bits >> 2);
        sweep.Compare(Line(Text(channels), "resource", resource.resType, "modes", bits),
                      Try(false, resource, modes), Try(true, resource, modes));
      }
    }
  }
}

TEST_F(Textures, EveryFieldIsPassedOnAsByNvidias) {
  const cudaChannelFormatDesc blocks{32, 32, 0, 0, cudaChannelFormatKindUnsigned};
  Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
  ASSERT_OK(cudaMallocMipmappedArray(&mipmap, &kByte, {16, 16, 0}, 3));
  cudaResourceDesc mipmapped = Resource(cudaResourceTypeMipmappedArray);
  mipmapped.res.mipmap.mipmap = mipmap;
  const Array plain(kByte, {16, 16, 0});
  const Array compressed(blocks, {4, 4, 0});
  Sweep sweep;
  for (int round = 0; round < 300; ++round) {
    const auto bit = [&] { return sweep.Pick({0, 1}); };
    const cudaTextureDesc modes{{Bad<cudaTextureAddressMode>(sweep.Pick({0, 1, 2, 3})),
                                 cudaAddressModeBorder, cudaAddressModeMirror},
                                Bad<cudaTextureFilterMode>(bit()),
                                Bad<cudaTextureReadMode>(sweep.Pick({0, 0, 1, 1, 2})),
                                bit(),
                                {1, 2, 3, 4},
                                bit(),
                                4,
                                Bad<cudaTextureFilterMode>(bit()),
                                0.5,
                                1,
                                2,
                                bit(),
                                bit()};
    cudaResourceDesc resource = sweep.Pick({mipmapped, Resource(plain), Resource(compressed)});
    const unsigned flags = sweep.Pick({0, 0, 0, 1});
    const unsigned reserved = sweep.Pick({0U, 0U, 7U});
#if CUDART_VERSION >= 13000
    resource.flags = flags;
#endif
    cudaResourceViewDesc view{sweep.Pick({cudaResViewFormatNone, cudaResViewFormatSignedChar1,
                                          cudaResViewFormatUnsignedBlockCompressed1}),
                              16,
                              16,
                              0,
                              0,
                              0,
                              0,
                              0 RESERVED(reserved)};
    const cudaResourceViewDesc* maybe_view = bit() != 0 ? &view : nullptr;
    sweep.Compare(Line("resource", resource.resType, resource.res.array.array == compressed,
                       "flags", flags, "view", maybe_view != nullptr ? view.format : -1, reserved,
                       "read", modes.readMode, "filters", modes.filterMode, modes.mipmapFilterMode),
                  Try(false, resource, modes, maybe_view), Try(true, resource, modes, maybe_view));
  }
}

TEST_F(Textures, FilterAndNormaliseAnArray) {
  const Array array(kByte, {2, 1, 0});
  const unsigned char values[] = {0, 255};
  ASSERT_OK(cudaMemcpy2DToArray(array, 0, 0, values, 2, 2, 1, cudaMemcpyHostToDevice));
  const cudaResourceDesc resource = Resource(array);
  cudaTextureDesc modes{};
  modes.filterMode = cudaFilterModeLinear;
  modes.readMode = cudaReadModeNormalizedFloat;
  modes.addressMode[0] = cudaAddressModeBorder;
  modes.borderColor[0] = 1;
  const cudaResourceViewDesc view{cudaResViewFormatUnsignedChar1, 2, 1, 0, 0, 0, 0, 0 RESERVED()};
  Texture texture;
  ASSERT_OK(cudaCreateTextureObject(&texture, &resource, &modes, &view));
  EXPECT_NEAR(Sample(texture, 1, 0.5), 0.5, 0.01);
  EXPECT_EQ(Sample(texture, -5, 0.5), 1);
  cudaResourceViewDesc back{};
  EXPECT_OK(cudaGetTextureObjectResourceViewDesc(&back, texture));
  EXPECT_EQ(std::pair(back.format, back.width), std::pair(view.format, view.width));
}

TEST_F(Textures, ReadLinearMemory) {
  const Buffer values(Iota(64));
  const Buffer out;
  cudaResourceDesc resource = Resource(cudaResourceTypeLinear);
  resource.res.linear = {values.get(), cudaCreateChannelDesc<int>(), values.bytes()};
  const cudaTextureDesc modes{};
  Texture texture;
  ASSERT_OK(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  EXPECT_OK(Launch(Config(), FetchLinear, out.get(), texture, 37));
  EXPECT_EQ(out.Value(), 37);
}

TEST_F(Textures, ReadTheLevelThatASurfaceWrote) {
  Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
  cudaArray_t level = nullptr;
  ASSERT_OK(cudaMallocMipmappedArray(&mipmap, &kFloat, {2, 2, 0}, 2));
  ASSERT_OK(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
  cudaResourceDesc resource = Resource(level);
  Owned<cudaSurfaceObject_t, cudaDestroySurfaceObject> surface;
  ASSERT_OK(cudaCreateSurfaceObject(&surface, &resource));
  EXPECT_OK(Launch(Config(), WriteSurface, surface, 0, 0, 6.5));
  resource = {};
  EXPECT_OK(cudaGetSurfaceObjectResourceDesc(&resource, surface));
  EXPECT_EQ(resource.res.array.array, level);

  resource.resType = cudaResourceTypeMipmappedArray;
  resource.res.mipmap.mipmap = mipmap;
  cudaTextureDesc modes{};
  modes.normalizedCoords = 1;
  modes.maxMipmapLevelClamp = 1;
  Texture texture;
  ASSERT_OK(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  EXPECT_EQ(Sample(texture, 0.5, 0.5, 1), 6.5);
}

TEST_F(Textures, Edges) {
  const Array array(kFloat, {4, 4, 0});
  cudaResourceDesc resource = Resource(array);
  const cudaResourceDesc nothing = Resource(nullptr);
  const cudaResourceDesc unknown = Resource(Bad<cudaResourceType>());
  cudaTextureDesc modes{};
  cudaResourceViewDesc view{};
  unsigned long long object = 0;
  EXPECT_EQ(cudaCreateTextureObject(&object, &resource, nullptr, nullptr),
            cudaErrorInvalidResourceHandle);
  EXPECT_OK(cudaDestroyTextureObject(0));
  EXPECT_OK(cudaDestroySurfaceObject(0));
  EXPECT_AS_NVIDIA(cudaCreateTextureObject, nullptr, &resource, &modes, nullptr);
  EXPECT_AS_NVIDIA(cudaCreateTextureObject, &object, nullptr, &modes, nullptr);
  EXPECT_AS_NVIDIA(cudaCreateTextureObject, &object, &nothing, &modes, nullptr);
  EXPECT_AS_NVIDIA(cudaCreateTextureObject, &object, &unknown, &modes, nullptr);
  EXPECT_AS_NVIDIA(cudaCreateSurfaceObject, &object, &nothing);
  EXPECT_AS_NVIDIA(cudaCreateSurfaceObject, &object, nullptr);
  Texture texture;
  ASSERT_OK(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  EXPECT_AS_NVIDIA(cudaGetTextureObjectResourceViewDesc, &view, texture);
  EXPECT_AS_NVIDIA(cudaGetTextureObjectResourceDesc, nullptr, texture);
  EXPECT_AS_NVIDIA(cudaGetTextureObjectTextureDesc, &modes, 0);
  EXPECT_AS_NVIDIA(cudaGetSurfaceObjectResourceDesc, &resource, 0);
}

}  // namespace
}  // namespace mycudart::test
