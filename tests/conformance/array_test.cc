#include "conformance/arrays.h"

namespace mycudart::test {
namespace {

using Arrays = OnGpu;

std::string Info(decltype(&cudaArrayGetInfo) get, cudaArray_t array) {
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};
  unsigned flags = 0;
  const cudaError_t error = get(&channels, &extent, &flags, array);
  return Line(error, Text(channels), extent.width, extent.height, extent.depth, flags);
}

// The error, and how both runtimes and the driver see the array.
std::string Outcome(cudaError_t error, cudaArray_t array, decltype(&cudaArrayGetInfo) get) {
  if (error != cudaSuccess) return Line("error", error);
  CUDA_ARRAY3D_DESCRIPTOR d{};
  CU(cuArray3DGetDescriptor)(&d, reinterpret_cast<CUarray>(array));
  const std::string outcome = Line(Info(get, array), d.Format, d.NumChannels, d.Flags);
  cudaFreeArray(array);
  return outcome;
}

std::string Try(decltype(&cudaMalloc3DArray) create, decltype(&cudaArrayGetInfo) get,
                const cudaChannelFormatDesc& channels, cudaExtent extent, unsigned flags) {
  cudaArray_t array = nullptr;
  const cudaError_t error = create(&array, &channels, extent, flags);
  return Outcome(error, array, get);
}

TEST_F(Arrays, EveryChannelDescriptionIsJudgedAsByNvidias) {
  Sweep sweep;
  for (const cudaChannelFormatDesc& channels : ManyChannelDescriptions()) {
    sweep.Compare(
        Text(channels), Try(cudaMalloc3DArray, cudaArrayGetInfo, channels, {16, 8, 0}, 0),
        Try(NVIDIA(cudaMalloc3DArray), NVIDIA(cudaArrayGetInfo), channels, {16, 8, 0}, 0));
    const auto width = [&](auto get) {
      size_t value = 0;
      const cudaError_t error = get(&value, &channels, 0);
      return Line(error, value);
    };
    sweep.Compare("width of " + Text(channels), width(cudaDeviceGetTexture1DLinearMaxWidth),
                  width(NVIDIA(cudaDeviceGetTexture1DLinearMaxWidth)));
  }
}

TEST_F(Arrays, ShapesAndFlagsAreJudgedAsByNvidias) {
  Sweep sweep;
  for (const unsigned flags : {0, 1, 2, 4, 5, 8, 16, 32, 64, 128, 256}) {
    for (const cudaExtent e : {cudaExtent{0, 0, 0},
                               {8, 0, 0},
                               {8, 0, 2},
                               {8, 8, 0},
                               {8, 8, 6},
                               {8, 4, 6},
                               {8, 8, 12},
                               {0, 8, 0}}) {
      const std::string input = Line(e.width, e.height, e.depth, "flags", flags);
      sweep.Compare(input, Try(cudaMalloc3DArray, cudaArrayGetInfo, kFloat, e, flags),
                    Try(NVIDIA(cudaMalloc3DArray), NVIDIA(cudaArrayGetInfo), kFloat, e, flags));
      const auto flat = [&](auto create) {
        cudaArray_t array = nullptr;
        const cudaError_t error = create(&array, &kFloat, e.width, e.height, flags);
        return Outcome(error, array, cudaArrayGetInfo);
      };
      sweep.Compare("2D " + input, flat(cudaMallocArray), flat(NVIDIA(cudaMallocArray)));
      const auto mipmapped = [&](auto create) {
        Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
        return Line(create(&mipmap, &kFloat, e, 2, flags));
      };
      sweep.Compare("mipmap " + input, mipmapped(cudaMallocMipmappedArray),
                    mipmapped(NVIDIA(cudaMallocMipmappedArray)));
    }
  }
}

TEST_F(Arrays, TheNumberOfLevelsIsClamped) {
  for (const auto& [asked, made] : {std::pair{0U, 1U}, {3, 3}, {99, 5}}) {
    Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
    cudaArray_t level = nullptr;
    cudaExtent extent{};
    ASSERT_OK(cudaMallocMipmappedArray(&mipmap, &kFloat, {16, 4, 0}, asked));
    ASSERT_OK(cudaGetMipmappedArrayLevel(&level, mipmap, made - 1));
    EXPECT_OK(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
    EXPECT_EQ(extent.width, 16U >> (made - 1));
    EXPECT_EQ(cudaGetMipmappedArrayLevel(&level, mipmap, made), cudaErrorInvalidValue);
  }
}

TEST_F(Arrays, PlanesTilesAndRequirementsAreReported) {
  SKIP_ON_CPU("sparse and planar arrays");
  const cudaChannelFormatDesc nv12{8, 8, 8, 0, cudaChannelFormatKindNV12};
  for (const unsigned flags : {0, cudaArraySurfaceLoadStore, CUDA_ARRAY3D_VIDEO_ENCODE_DECODE}) {
    const auto chroma = [&](auto create, auto get_plane, auto get_info) {
      Owned<cudaArray_t, cudaFreeArray> video;
      cudaArray_t plane = nullptr;
      if (const cudaError_t error = create(&video, &nv12, 64, 32, flags))
        return Line("error", error);
      EXPECT_OK(get_plane(&plane, video, 1));
      return Info(get_info, video) + Info(get_info, plane);
    };
    EXPECT_EQ(chroma(cudaMallocArray, cudaArrayGetPlane, cudaArrayGetInfo),
              chroma(NVIDIA(cudaMallocArray), NVIDIA(cudaArrayGetPlane), NVIDIA(cudaArrayGetInfo)));
  }

  cudaArraySparseProperties tiles{};
  cudaArrayMemoryRequirements needs{};
  EXPECT_OK(cudaArrayGetSparseProperties(&tiles, Array(kFloat, {256, 256, 0}, cudaArraySparse)));
  EXPECT_EQ(tiles.tileExtent.width, 128);
  EXPECT_OK(cudaArrayGetMemoryRequirements(
      &needs, Array(kFloat, {256, 256, 0}, cudaArrayDeferredMapping), 0));
  EXPECT_GE(needs.size, 256 * 256 * 4);

  Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> sparse;
  Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> deferred;
  ASSERT_OK(cudaMallocMipmappedArray(&sparse, &kFloat, {256, 256, 0}, 4, cudaArraySparse));
  ASSERT_OK(
      cudaMallocMipmappedArray(&deferred, &kFloat, {256, 256, 0}, 4, cudaArrayDeferredMapping));
  EXPECT_OK(cudaMipmappedArrayGetSparseProperties(&tiles, sparse));
  EXPECT_EQ(tiles.miptailFirstLevel, 2);
  EXPECT_OK(cudaMipmappedArrayGetMemoryRequirements(&needs, deferred, 0));
  EXPECT_GT(needs.size, 256 * 256 * 4);
}

TEST_F(Arrays, Edges) {
  const Array array(kFloat, {4, 4, 0});
  cudaArray_t out = nullptr;
  cudaChannelFormatDesc channels{};
  cudaArraySparseProperties tiles{};
  cudaArrayMemoryRequirements needs{};
  EXPECT_OK(cudaGetChannelDesc(&channels, array));
  EXPECT_EQ(Text(channels), Text(cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat)));
  EXPECT_OK(cudaFreeArray(nullptr));
  EXPECT_OK(cudaFreeMipmappedArray(nullptr));
  EXPECT_OK(cudaArrayGetInfo(nullptr, nullptr, nullptr, array));
  EXPECT_AS_NVIDIA(cudaMallocArray, nullptr, &kFloat, 4, 4, 0);
  EXPECT_AS_NVIDIA(cudaMallocArray, &out, nullptr, 4, 4, 0);
  EXPECT_AS_NVIDIA(cudaArrayGetInfo, &channels, nullptr, nullptr, nullptr);
  EXPECT_AS_NVIDIA(cudaGetChannelDesc, nullptr, array);
  EXPECT_AS_NVIDIA(cudaGetChannelDesc, &channels, nullptr);
  EXPECT_AS_NVIDIA(cudaGetMipmappedArrayLevel, &out, nullptr, 0);
  EXPECT_AS_NVIDIA(cudaArrayGetPlane, &out, array, 0);
  EXPECT_AS_NVIDIA(cudaArrayGetSparseProperties, &tiles, array);
  EXPECT_AS_NVIDIA(cudaArrayGetMemoryRequirements, &needs, array, 0);
  EXPECT_AS_NVIDIA(cudaArrayGetMemoryRequirements, &needs, array, 99);
}

}  // namespace
}  // namespace mycudart::test
