#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Contexts = OnGpu;

unsigned Flags() {
  unsigned flags = 0;
  EXPECT_OK(cudaGetDeviceFlags(&flags));
  return flags;
}

CUcontext CreateContext() {
  CUcontext context = nullptr;
  EXPECT_OK(CU(cuInit)(0));
  EXPECT_OK(CU(cuCtxCreate_v4)(&context, nullptr, 0, 0));
  return context;
}

int StoreAndRead(int value) {
  const Buffer out;
  LaunchStore(out.get(), value);
  EXPECT_OK(cudaGetLastError());
  return out.Value();
}

TEST_F(Contexts, NothingStartsTheDriverBeforeTheFirstCall) {
  IN_OWN_PROCESS();
  int value = 0;
  EXPECT_OK(cudaRuntimeGetVersion(&value));
  EXPECT_EQ(CU(cuDeviceGetCount)(&value), CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_OK(cudaGetLastError());
  EXPECT_OK(CU(cuDeviceGetCount)(&value));
}

TEST_F(Contexts, QueriesCreateNone) {
  IN_OWN_PROCESS();
  int value = 0;
  cudaDeviceProp properties{};
  cudaPointerAttributes attributes{};
  cudaKernel_t kernel = nullptr;
  const char* name = nullptr;
  EXPECT_OK(cudaGetDevice(&value));
  EXPECT_EQ(Flags(), cudaDeviceMapHost);
  EXPECT_OK(cudaGetDeviceProperties(&properties, 0));
  EXPECT_OK(cudaChooseDevice(&value, &properties));
  EXPECT_OK(cudaDeviceReset());
  EXPECT_OK(cudaPointerGetAttributes(&attributes, &value));
  if (kCuda13) {
    EXPECT_OK(cudaGetKernel(&kernel, Func(Store)));
    EXPECT_OK(cudaFuncGetName(&name, Func(Store)));
  }
  EXPECT_EQ(cudaMalloc(nullptr, 1), cudaErrorInvalidValue);
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_OK(cudaInitDevice(0, 0, 0));
  EXPECT_TRUE(PrimaryIsActive());
  EXPECT_EQ(CurrentContext(), nullptr);
}

TEST_F(Contexts, MostCallsBindThePrimaryOnANewThread) {
  const Event event;
  const auto binds = [](const std::function<void()>& call) {
    bool bound = false;
    OnNewThread([&] {
      call();
      bound = CurrentContext() != nullptr;
    });
    return bound;
  };
  void* pointer = nullptr;
  EXPECT_TRUE(binds([] { cudaSetDevice(0); }));
  EXPECT_TRUE(binds([] { cudaSetDeviceFlags(0); }));
  EXPECT_TRUE(binds([] { cudaFree(nullptr); }));
  EXPECT_TRUE(binds([] { cudaFreeHost(nullptr); }));
  EXPECT_TRUE(binds([&] { cudaMalloc(&pointer, 0); }));
  EXPECT_TRUE(binds([] { cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault); }));
  EXPECT_TRUE(binds([] { cudaStreamQuery(nullptr); }));
  EXPECT_FALSE(binds([&] { cudaEventQuery(event); }));
  EXPECT_FALSE(binds([&] { cudaEventSynchronize(event); }));
}

TEST_F(Contexts, TheRuntimeHoldsOneRetainAndRecoversFromTheDriversResets) {
  IN_OWN_PROCESS();
  EXPECT_EQ(StoreAndRead(1), 1);
  OnNewThread([] { EXPECT_EQ(StoreAndRead(2), 2); });
  ASSERT_OK(CU(cuDevicePrimaryCtxRelease)(0));
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_EQ(StoreAndRead(3), 3);
  EXPECT_EQ(ResultOf(Increment), 41);
  ASSERT_OK(CU(cuDevicePrimaryCtxReset)(0));
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_TRUE(PrimaryIsActive());
  EXPECT_EQ(StoreAndRead(4), 4);
  EXPECT_EQ(ResultOf(Increment), 41);
}

TEST_F(Contexts, ThePrimaryIsRetainedEvenIfTheUserMadeItCurrent) {
  IN_OWN_PROCESS();
  CUcontext primary = nullptr;
  ASSERT_OK(CU(cuInit)(0));
  ASSERT_OK(CU(cuDevicePrimaryCtxRetain)(&primary, 0));
  ASSERT_OK(CU(cuCtxSetCurrent)(primary));
  EXPECT_EQ(StoreAndRead(1), 1);
  ASSERT_OK(CU(cuDevicePrimaryCtxRelease)(0));
  EXPECT_TRUE(PrimaryIsActive());
}

TEST_F(Contexts, AUsersContextIsUsedAsItIsAndHasItsOwnVariables) {
  IN_OWN_PROCESS();
  CUcontext own = CreateContext();
  EXPECT_EQ(StoreAndRead(5), 5);
  EXPECT_EQ(ResultOf(Increment), 41);
  EXPECT_EQ(ResultOf(Increment), 42);
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_EQ(Flags(), 0);
  EXPECT_EQ(cudaSetDeviceFlags(cudaDeviceScheduleSpin), cudaErrorIncompatibleDriverContext);
  EXPECT_EQ(cudaDeviceEnablePeerAccess(0, 0), cudaErrorIncompatibleDriverContext);
  cudaGetLastError();
  EXPECT_OK(cudaDeviceReset());
  const Stream own_stream;

  ASSERT_OK(cudaSetDevice(0));
  EXPECT_NE(CurrentContext(), own);
  EXPECT_EQ(StoreAndRead(6), 6);
  EXPECT_EQ(ResultOf(Increment), 41);
  if (!kCuda13) return;
  EXPECT_EQ(ResultOf(Increment, own_stream), 43);
  const Buffer out;
  LaunchStore(out.get(), 7, own_stream);
  EXPECT_OK(cudaStreamSynchronize(own_stream));
  EXPECT_EQ(out.Value(), 7);
}

TEST_F(Contexts, OneDestroyedByAnotherThreadIsUninitialised) {
  IN_OWN_PROCESS();
  CUcontext own = CreateContext();
  EXPECT_EQ(StoreAndRead(1), 1);
  OnNewThread([&] { EXPECT_OK(CU(cuCtxDestroy)(own)); });
  void* pointer = nullptr;
  EXPECT_EQ(cudaMalloc(&pointer, 1), cudaErrorDeviceUninitialized);
  cudaGetLastError();
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_EQ(StoreAndRead(2), 2);
}

TEST_F(Contexts, ResetRestoresVariablesButKeepsManagedOnesAndKernels) {
  IN_OWN_PROCESS();
  cudaKernel_t before = nullptr;
  ASSERT_OK(cudaGetKernel(&before, Func(Configured)));
  ASSERT_OK(
      cudaFuncSetAttribute(Func(Configured), cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
  EXPECT_EQ(ResultOf(Increment), 41);
  EXPECT_EQ(ResultOf(CountCalls), 1);
  Managed() = 21;
  CUcontext primary = CurrentContext();

  OnNewThread([] { EXPECT_OK(cudaDeviceReset()); });
  EXPECT_TRUE(PrimaryIsActive());
  cudaSetDevice(-1);
  ASSERT_OK(cudaDeviceReset());
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_EQ(CurrentContext(), primary);

  EXPECT_EQ(ResultOf(Increment), 41);
  EXPECT_EQ(ResultOf(CountCalls), 1);
  EXPECT_OK(Launch(Config(), DoubleManaged));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(Managed(), 42);
  cudaKernel_t after = nullptr;
  EXPECT_OK(cudaGetKernel(&after, Func(Configured)));
  EXPECT_EQ(after, before);
  EXPECT_OK(Launch(Config(1, 1, kCuda13 ? 50000 : 0), Configured, Buffer().get()));
}

TEST_F(Contexts, FlagsReadBackWithMapHostUntilAReset) {
  IN_OWN_PROCESS();
  EXPECT_OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  EXPECT_EQ(Flags(), cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
  EXPECT_OK(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceLmemResizeToMax));
  EXPECT_EQ(Flags(), cudaDeviceScheduleYield | cudaDeviceLmemResizeToMax | cudaDeviceMapHost);
  EXPECT_EQ(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaSetDeviceFlags(0x100), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(Flags(), 0);
  EXPECT_OK(cudaInitDevice(0, cudaDeviceScheduleSpin, cudaInitDeviceFlagsAreValid));
  EXPECT_EQ(Flags(), cudaDeviceScheduleSpin | cudaDeviceMapHost);
}

TEST_F(Contexts, AGreenOneSharesThePrimarysVariables) {
  SKIP_ON_CPU("green contexts");
  IN_OWN_PROCESS();
  const Buffer out;
  LaunchStore(out.get(), 1);
  EXPECT_EQ(ResultOf(Increment), 41);
  CUdevResource all{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  unsigned parts = 1;
  ASSERT_OK(CU(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  ASSERT_OK(CU(cuDevSmResourceSplitByCount)(&part, &parts, &all, nullptr, 0, 8));
  ASSERT_OK(CU(cuDevResourceGenerateDesc)(&description, &part, 1));
  ASSERT_OK(CU(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  ASSERT_OK(CU(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  EXPECT_EQ(ResultOf(Increment, stream), 42);
  EXPECT_EQ(ResultOf(Configured, stream), 1);

  ASSERT_OK(CU(cuCtxFromGreenCtx)(&context, green));
  ASSERT_OK(CU(cuCtxPushCurrent)(context));
  EXPECT_EQ(ResultOf(Increment), 43);
  LaunchStore(out.get(), 2);
  EXPECT_EQ(out.Value(), 2);
  EXPECT_EQ(CurrentContext(), context);
  unsigned flags[2] = {};
  EXPECT_OK(cudaGetDeviceFlags(&flags[0]));
  EXPECT_OK(NVIDIA(cudaGetDeviceFlags)(&flags[1]));
  EXPECT_EQ(flags[0], flags[1]);
  EXPECT_OK(cudaSetDeviceFlags(0));
  EXPECT_EQ(CurrentContext(), context);
  EXPECT_AS_NVIDIA(cudaDeviceEnablePeerAccess, 0, 0);
  ASSERT_OK(CU(cuCtxPopCurrent)(&context));
  EXPECT_OK(cudaStreamDestroy(stream));
  ASSERT_OK(CU(cuGreenCtxDestroy)(green));
  EXPECT_EQ(ResultOf(Increment), 44);
}

}  // namespace
}  // namespace mycudart::test
