// The compiler's interface, launches, kernels' attributes, occupancy and libraries.
#include "exports/spy.h"
#include "support/fixtures.h"

namespace mycudart::test {
namespace {

const dim3 kGrid(2, 3, 4);
const dim3 kBlock(5, 6, 7);

Expected IsTheLaunch(CUlaunchAttributeID attribute = CU_LAUNCH_ATTRIBUTE_IGNORE) {
  return PointsTo<CUlaunchConfig>([=](const CUlaunchConfig& c) {
    EXPECT_THAT((std::array{c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY,
                            c.blockDimZ, c.sharedMemBytes}),
                testing::ElementsAre(2, 3, 4, 5, 6, 7, 8));
    EXPECT_EQ(c.hStream, StreamMeant());
    ASSERT_EQ(c.numAttrs, attribute != CU_LAUNCH_ATTRIBUTE_IGNORE ? 1 : 0);
    if (c.numAttrs == 0) return;
    EXPECT_EQ(c.attrs->id, attribute);
    EXPECT_EQ(c.attrs->value.priority, 1);
  });
}

const cudaLaunchConfig_t* WithPriority(cudaStream_t stream) {
  static cudaLaunchAttribute priority{};
  static cudaLaunchConfig_t config{kGrid, kBlock, 8, nullptr, &priority, 1};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = 1;
  config.stream = stream;
  return &config;
}

TEST(Exports, Registration) {
  const std::string container = Fixture("variables");
  Wrapper wrapper{.container = container.data()};
  char stub = 0;
  char shadow = 0;
  void* managed = nullptr;
  void** handle = EXPORT(__cudaRegisterFatBinary)(&wrapper);
  EXPORT(__cudaRegisterFunction)(handle, &stub, nullptr, "probe", -1, nullptr, nullptr, nullptr,
                                 nullptr, nullptr);
  EXPORT(__cudaRegisterVar)(handle, &shadow, nullptr, "counter", 0, sizeof(int), 0, 0);
  EXPORT(__cudaRegisterManagedVar)(handle, &managed, nullptr, "shared_with_host", 0, sizeof(int), 0,
                                   0);
  EXPORT(__cudaRegisterFatBinaryEnd)(handle);

  const char* name = nullptr;
  size_t size = 0;
  EXPECT_EQ(cudaFuncGetName(&name, &stub), cudaSuccess);
  EXPECT_STREQ(name, "probe");
  EXPECT_EQ(cudaGetSymbolSize(&size, &shadow), cudaSuccess);
  EXPECT_EQ(EXPORT(__cudaInitModule)(handle), 1);
  EXPECT_NE(managed, nullptr);
  EXPORT(__cudaUnregisterFatBinary)(handle);
  EXPECT_EQ(cudaGetSymbolSize(&size, &shadow), cudaErrorInvalidSymbol);
  cudaGetLastError();
}

TEST(Exports, CallConfigurations) {
  dim3 grid;
  dim3 block;
  size_t shared = 0;
  cudaStream_t stream = nullptr;
  EXPECT_EQ(EXPORT(__cudaPushCallConfiguration)(kGrid, kBlock, 8, cudaStreamLegacy), 0);
  EXPECT_EQ(EXPORT(__cudaPopCallConfiguration)(&grid, &block, &shared, static_cast<void*>(&stream)),
            cudaSuccess);
  EXPECT_EQ(std::tuple(grid.z, block.y, shared, stream), std::tuple(4, 6, 8, cudaStreamLegacy));
}

TEST(Exports, Launches) {
  const void* stub = TheMachine().binary.stub();
  CUfunction function = TheMachine().function;
  auto* arguments = Fake<void**>(0);
  cudaKernel_t handle = nullptr;
  ASSERT_EQ(EXPORT(__cudaGetKernel)(&handle, stub), cudaSuccess);
  CALLS(__cudaLaunchKernel, (handle, kGrid, kBlock, arguments, 8, stream), cuLaunchKernelEx,
        IsTheLaunch(), function, arguments, nullptr);
  CALLS(cudaLaunchKernel, (stub, kGrid, kBlock, arguments, 8, stream), cuLaunchKernelEx,
        IsTheLaunch(), function, arguments, nullptr);
  CALLS(cudaLaunchKernelExC, (WithPriority(stream), stub, arguments), cuLaunchKernelEx,
        IsTheLaunch(CU_LAUNCH_ATTRIBUTE_PRIORITY), function, arguments, nullptr);
  CALLS(cudaLaunchCooperativeKernel, (stub, kGrid, kBlock, arguments, 8, stream), cuLaunchKernelEx,
        IsTheLaunch(CU_LAUNCH_ATTRIBUTE_COOPERATIVE), function, arguments, nullptr);
}

TEST(Exports, Occupancy) {
  const void* stub = TheMachine().binary.stub();
  CUfunction function = TheMachine().function;
  int count = 0;
  size_t bytes = 0;
  CALLS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (&count, stub, 64, 8),
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, &count, function, 64, size_t{8}, 0);
  CALLS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (&count, stub, 64, 8, 1),
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, &count, function, 64, size_t{8}, 1);
  CALLS(cudaOccupancyAvailableDynamicSMemPerBlock, (&bytes, stub, 2, 64),
        cuOccupancyAvailableDynamicSMemPerBlock, &bytes, function, 2, 64);
  CALLS(cudaOccupancyMaxPotentialClusterSize, (&count, stub, WithPriority(stream)),
        cuOccupancyMaxPotentialClusterSize, &count, function,
        IsTheLaunch(CU_LAUNCH_ATTRIBUTE_PRIORITY));
  CALLS(cudaOccupancyMaxActiveClusters, (&count, stub, WithPriority(stream)),
        cuOccupancyMaxActiveClusters, &count, function, IsTheLaunch(CU_LAUNCH_ATTRIBUTE_PRIORITY));
}

TEST(Exports, KernelsHandles) {
  const void* stub = TheMachine().binary.stub();
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  const char* name = nullptr;
  size_t offset = 0;
  size_t size = 0;
  ASSERT_EQ(EXPORT(cudaGetKernel)(&kernel, stub), cudaSuccess);
  ASSERT_EQ(cuKernelGetName(&name, kernel), CUDA_SUCCESS);
  EXPECT_STREQ(name, "probe");
  CALLS(cudaGetFuncBySymbol, (&function, stub), cuKernelGetFunction, &function, kernel);
  CALLS(cudaFuncGetName, (&name, stub), cuKernelGetName, &name, kernel);
  CALLS(cudaFuncGetParamInfo, (stub, 3, &offset, &size), cuKernelGetParamInfo, kernel, size_t{3},
        &offset, &size);
  CALLS(cudaFuncSetCacheConfig, (stub, cudaFuncCachePreferL1), cuKernelSetCacheConfig, kernel,
        CU_FUNC_CACHE_PREFER_L1, 0);
  CALLS(cudaFuncSetSharedMemConfig, (stub, cudaSharedMemBankSizeEightByte),
        cuFuncSetSharedMemConfig, TheMachine().function, CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
}

TEST(Exports, EachAttributeIsSetUnderTheDriversNumber) {
  const void* stub = TheMachine().binary.stub();
  CUkernel kernel = TheMachine().kernel;
  for (int number = -1; number < 20; ++number) {
    const auto attribute = static_cast<cudaFuncAttribute>(number);
    if (number < cudaFuncAttributeMaxDynamicSharedMemorySize || number >= cudaFuncAttributeMax) {
      EXPECT_EQ(cudaFuncSetAttribute(stub, attribute, 1), cudaErrorInvalidValue) << number;
      cudaGetLastError();
      continue;
    }
    const int in_driver = number < 16 ? number : number + 1;  // Only the driver has a read-only 16.
    CALLS(cudaFuncSetAttribute, (stub, attribute, 77), cuKernelSetAttribute, in_driver, 77, kernel,
          0);
    CALLS(cudaKernelSetAttributeForDevice, (kernel, attribute, 77, 1), cuKernelSetAttribute,
          in_driver, 77, kernel, 1);
  }
}

TEST(Exports, EachFieldOfAKernelsAttributesComesFromItsOwn) {
  Stub("cuKernelGetAttribute", [](const Arguments& words) {
    *reinterpret_cast<int*>(words[0]) = static_cast<int>(words[1]) + 1;
  });
  cudaFuncAttributes a;
  std::memset(&a, -1, sizeof a);
  ASSERT_EQ(EXPORT(cudaFuncGetAttributes)(&a, TheMachine().binary.stub()), cudaSuccess);
  EXPECT_THAT((std::array{a.sharedSizeBytes, a.constSizeBytes, a.localSizeBytes}),
              testing::ElementsAre(2, 3, 4));
  EXPECT_THAT(
      (std::array{a.maxThreadsPerBlock, a.numRegs, a.ptxVersion, a.binaryVersion, a.cacheModeCA,
                  a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout, a.clusterDimMustBeSet,
                  a.requiredClusterWidth, a.requiredClusterHeight, a.requiredClusterDepth,
                  a.nonPortableClusterSizeAllowed, a.clusterSchedulingPolicyPreference}),
      testing::ElementsAre(1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
#if CUDART_VERSION >= 13040
  EXPECT_EQ(a.deviceNodeUpdateStatus, CU_FUNC_ATTRIBUTE_DEVICE_NODE_UPDATE_SUPPORTED + 1);
  EXPECT_EQ(static_cast<int>(a.sharedMemoryMode), CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE + 1);
#endif
  EXPECT_THAT(a.reserved, testing::Each(-1));
}

TEST(Exports, Libraries) {
  FORWARDS(cudaLibraryLoadData, cuLibraryLoadData);
  FORWARDS(cudaLibraryLoadFromFile, cuLibraryLoadFromFile);
  FORWARDS(cudaLibraryUnload, cuLibraryUnload);
  FORWARDS(cudaLibraryGetKernel, cuLibraryGetKernel);
  FORWARDS(cudaLibraryGetKernelCount, cuLibraryGetKernelCount);
  Stub("cuLibraryGetKernelCount", [](const Arguments&) {});  // The layers ask.
  FORWARDS(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels);
  FORWARDS(cudaLibraryGetGlobal, cuLibraryGetGlobal);
  FORWARDS(cudaLibraryGetManaged, cuLibraryGetManaged);
  FORWARDS(cudaLibraryGetUnifiedFunction, cuLibraryGetUnifiedFunction);
}

}  // namespace
}  // namespace mycudart::test
