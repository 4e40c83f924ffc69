#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Errors = OnGpu;

TEST_F(Errors, TheLatestFailureStaysUntilItIsRead) {
  EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaMalloc(nullptr, 1), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceSynchronize());
  OnNewThread([] { EXPECT_OK(cudaGetLastError()); });
  EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_OK(cudaGetLastError());
}

TEST_F(Errors, NotReadyIsNotRecorded) {
  const Stream stream;
  const Blocked blocked(stream);
  cudaSetDevice(-1);
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
}

TEST_F(Errors, AFaultIsStickyInTheContextButNotInTheLastError) {
  IN_OWN_PROCESS();
  ASSERT_OK(Launch(Config(), Fault));
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_OK(cudaGetLastError());

  void* pointer = nullptr;
  int device = -1;
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaGetDevice(&device));
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(cudaMalloc(&pointer, 0));
  EXPECT_OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
  EXPECT_OK(cudaPointerGetAttributes(&attributes, &device));
  EXPECT_EQ(cudaFree(nullptr), cudaErrorIllegalAddress);
  EXPECT_EQ(Launch(Config(), Bounded), cudaErrorIllegalAddress);

  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(cudaMalloc(&pointer, 1), cudaErrorDevicesUnavailable);
}

TEST_F(Errors, AFailedStartIsPermanentAndComesFirst) {
  IN_OWN_PROCESS("CUDA_VISIBLE_DEVICES=");
  int count = -1;
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
  EXPECT_EQ(count, -1);
  EXPECT_EQ(cudaMalloc(nullptr, 1), cudaErrorNoDevice);
  EXPECT_EQ(cudaGetLastError(), cudaErrorNoDevice);
  EXPECT_EQ(cudaGetLastError(), cudaErrorNoDevice);
  EXPECT_OK(cudaDriverGetVersion(&count));
  EXPECT_GE(count, CUDART_VERSION / 1000 * 1000);
  EXPECT_OK(cudaRuntimeGetVersion(&count));
  EXPECT_EQ(count, CUDART_VERSION);
}

TEST_F(Errors, ADeviceListedTwiceFailsTheStart) {
  IN_OWN_PROCESS("CUDA_VISIBLE_DEVICES=0,0");
  EXPECT_EQ(cudaFree(nullptr), cudaErrorInvalidDevice);
}

TEST_F(Errors, VersionsNeedSomewhereToGo) {
  EXPECT_EQ(cudaRuntimeGetVersion(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDriverGetVersion(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace mycudart::test
