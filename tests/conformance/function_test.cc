#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Functions = OnGpu;

cudaFuncAttributes Attributes(const void* func) {
  cudaFuncAttributes attributes{};
  attributes.reserved[0] = 77;
  EXPECT_OK(cudaFuncGetAttributes(&attributes, func));
  EXPECT_EQ(attributes.reserved[0], 77);
  return attributes;
}

TEST_F(Functions, AttributesAreTheSameBeforeAndAfterAHandleIsAskedFor) {
  IN_OWN_PROCESS();
  const cudaFuncAttributes before = Attributes(Func(Bounded));
  EXPECT_EQ(before.maxThreadsPerBlock, 64);
  EXPECT_EQ(before.maxDynamicSharedSizeBytes, 48 << 10);
  EXPECT_EQ(before.preferredShmemCarveout, -1);
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, Func(Bounded)));
  const cudaFuncAttributes after = Attributes(kernel);
  EXPECT_EQ(std::memcmp(&before, &after, offsetof(cudaFuncAttributes, reserved)), 0);
}

TEST_F(Functions, ASettingReachesLaunchesAndEveryContext) {
  IN_OWN_PROCESS();
  const Buffer out;
  EXPECT_EQ(Launch(Config(1, 1, 60000), Configured, out.get()), cudaErrorInvalidValue);
  EXPECT_OK(
      cudaFuncSetAttribute(Func(Configured), cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  EXPECT_OK(
      cudaFuncSetAttribute(Func(Configured), cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  EXPECT_OK(cudaFuncSetCacheConfig(Func(Configured), cudaFuncCachePreferShared));
  EXPECT_OK(Launch(Config(1, 1, 60000), Configured, out.get()));
  EXPECT_EQ(out.Value(), 1);
  if (!kCuda13) return;
  CUcontext own = nullptr;
  ASSERT_OK(CU(cuCtxCreate_v4)(&own, nullptr, 0, 0));
  EXPECT_EQ(Attributes(Func(Configured)).maxDynamicSharedSizeBytes, 60000);
  EXPECT_EQ(Attributes(Func(Configured)).preferredShmemCarveout, 50);
}

TEST_F(Functions, BadSettingsAreRefused) {
  EXPECT_EQ(
      cudaFuncSetAttribute(Func(Configured), cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 30),
      cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(Func(Configured), Bad<cudaFuncAttribute>(0), 1),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(Func(Configured), Bad<cudaFuncAttribute>(), 1),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetCacheConfig(Func(Configured), Bad<cudaFuncCache>()), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncGetAttributes(nullptr, Func(Configured)), cudaErrorInvalidValue);
}

TEST_F(Functions, ARegisteredKernelIsTheDriversKernel) {
  cudaKernel_t kernel = nullptr;
  cudaFunction_t function = nullptr;
  CUfunction from_driver = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, Func(Add)));
  ASSERT_OK(cudaGetFuncBySymbol(&function, Func(Add)));
  ASSERT_OK(CU(cuKernelGetFunction)(&from_driver, kernel));
  EXPECT_EQ(function, from_driver);
  if (!kCuda13) return;  // NVIDIA's 12 crashes on one of these.
  EXPECT_OK(cudaGetFuncBySymbol(nullptr, Func(Add)));
  EXPECT_EQ(cudaGetKernel(nullptr, Func(Add)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetFuncBySymbol(&from_driver, kernel), cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaGetKernel(&kernel, function), cudaErrorInvalidDeviceFunction);
}

TEST_F(Functions, WhatIsNoKernelIsRefused) {
  static char junk[1024];
  cudaFunction_t function = nullptr;
  ASSERT_OK(cudaGetFuncBySymbol(&function, Func(Add)));
  for (const auto& [func, error] :
       {std::pair<const void*, cudaError_t>{nullptr, cudaErrorInvalidDeviceFunction},
        {junk, cudaErrorInvalidResourceHandle},
        {function, cudaErrorInvalidResourceHandle}}) {
    if (!kCuda13 && func != nullptr) continue;
    SCOPED_TRACE(func == function ? "a function" : func == junk ? "junk" : "null");
    cudaFuncAttributes attributes{};
    const char* name = nullptr;
    size_t size = 0;
    int blocks = 0;
    EXPECT_EQ(cudaFuncGetAttributes(&attributes, func), error);
    EXPECT_EQ(cudaFuncSetAttribute(func, cudaFuncAttributeMaxDynamicSharedMemorySize, 0), error);
    EXPECT_EQ(cudaFuncSetCacheConfig(func, cudaFuncCachePreferNone), error);
    EXPECT_EQ(cudaFuncGetName(&name, func), error);
    EXPECT_EQ(cudaFuncGetParamInfo(func, 0, &size, &size), error);
    EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, func, 32, 0),
              func == function ? cudaSuccess : error);
  }
}

TEST_F(Functions, NameAndParametersAreReported) {
  const char* name = nullptr;
  ASSERT_OK(cudaFuncGetName(&name, Func(Store)));
  EXPECT_STREQ(name, "_ZN8mycudart4test5StoreEPii");
  size_t offset = 0;
  size_t size = 0;
  EXPECT_OK(cudaFuncGetParamInfo(Func(SumArguments), 2, &offset, &size));
  EXPECT_EQ(std::pair(offset, size), std::pair(size_t{9}, sizeof(Large)));
  EXPECT_EQ(cudaFuncGetParamInfo(Func(SumArguments), 4, &offset, &size), cudaErrorInvalidValue);
}

TEST_F(Functions, OccupancyEqualsTheDrivers) {
  int blocks = 0;
  size_t shared = 0;
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, ReportShape, 256, 20000));
  EXPECT_OK(cudaOccupancyAvailableDynamicSMemPerBlock(&shared, ReportShape, 4, 128));
  cudaFunction_t function = nullptr;
  int expected_blocks = -1;
  size_t expected_shared = 1;
  ASSERT_OK(cudaGetFuncBySymbol(&function, Func(ReportShape)));
  ASSERT_OK(
      CU(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&expected_blocks, function, 256, 20000));
  ASSERT_OK(CU(cuOccupancyAvailableDynamicSMemPerBlock)(&expected_shared, function, 4, 128));
  EXPECT_EQ(blocks, expected_blocks);
  EXPECT_EQ(shared, expected_shared);
  EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, ReportShape, 0, 0),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, ReportShape, 32, 0),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, ReportShape, 32, 0, 8),
            cudaErrorInvalidValue);
}

}  // namespace
}  // namespace mycudart::test
