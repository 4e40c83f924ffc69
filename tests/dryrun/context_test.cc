// Devices and contexts, where it takes several GPUs or a look inside the driver.
#include <thread>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

int CurrentDevice() {
  int device = -1;
  EXPECT_OK(cudaGetDevice(&device));
  return device;
}

TEST(Context, OneRetainServesAllThreadsAndSurvivesEveryKindOfReset) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  const std::function<void()> resets[] = {[] {}, cudaDeviceReset,
                                          [] { cuDevicePrimaryCtxReset(0); },
                                          [] { cuDevicePrimaryCtxRelease(0); }};
  for (const auto& reset : resets) {
    reset();
    EXPECT_OK(binary.Launch());
    std::thread([&] { EXPECT_OK(binary.Launch()); }).join();
    EXPECT_EQ(standin::PrimaryRetains(0), 1);
  }
}

TEST(Context, NoDriverCallFailsAfterOurOwnReset) {
  IN_OWN_PROCESS();
  std::optional<Registered> binary(Fixture("plain"));
  ASSERT_OK(binary->Launch());
  EXPECT_THAT(CallsOf("cu",
                      [&] {
                        EXPECT_OK(cudaDeviceReset());
                        EXPECT_OK(binary->Launch());
                        EXPECT_OK(cudaDeviceReset());
                        binary.reset();
                      }),
              Not(Contains(HasSubstr("error"))));
}

TEST(Context, AModuleIsLoadedAgainAfterAResetThatWeNeverSaw) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  ASSERT_OK(binary.Launch());
  CUcontext primary = nullptr;
  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  ASSERT_OK(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT_THAT(CallsOf("LoadData", [&] { EXPECT_OK(binary.Launch()); }), testing::SizeIs(1));
}

TEST(Context, TheDeviceIsTheCurrentContextsAndElseTheThreadsChoice) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90,90");
  ASSERT_OK(cudaSetDevice(1));
  std::thread([] { EXPECT_EQ(CurrentDevice(), 0); }).join();
  CUcontext own = nullptr;
  ASSERT_OK(cuCtxCreate(&own, nullptr, 0, 2));
  EXPECT_EQ(CurrentDevice(), 2);
  EXPECT_THAT(Launched(Registered(Fixture("plain"))), HasSubstr("on device 2"));
  EXPECT_EQ(standin::PrimaryRetains(2), 0);
  ASSERT_OK(cuCtxDestroy(own));
  ASSERT_OK(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(CurrentDevice(), 1);
  EXPECT_EQ(cudaSetDevice(3), cudaErrorInvalidDevice);
  EXPECT_EQ(CurrentDevice(), 1);
}

TEST(Context, ResetTouchesOnlyTheCurrentDevice) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90");
  void* memory[2] = {};
  for (const int device : {0, 1}) {
    ASSERT_OK(cudaSetDevice(device));
    ASSERT_OK(cudaMalloc(&memory[device], 8));
  }
  ASSERT_OK(cudaDeviceReset());
  EXPECT_EQ(CurrentDevice(), 1);
  EXPECT_OK(cudaFree(memory[0]));
  EXPECT_EQ(cudaFree(memory[1]), cudaErrorInvalidValue);
}

TEST(Context, AThreadWithoutAChoiceTakesTheFirstValidDeviceThatWorks) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90,90");
  int order[] = {2, 1};
  ASSERT_OK(cudaSetValidDevices(order, 2));
  EXPECT_EQ(CurrentDevice(), 2);
  for (const CUresult error :
       {CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_ECC_UNCORRECTABLE}) {
    FailOnce("cuDevicePrimaryCtxRetain", error);
    std::thread([] {
      EXPECT_OK(cudaFree(nullptr));
      EXPECT_EQ(CurrentDevice(), 1);
    }).join();
  }
}

TEST(Context, IfNoDeviceWorksTheErrorSaysWhy) {
  IN_OWN_PROCESS();
  FailOnce("cuDevicePrimaryCtxRetain", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cudaFree(nullptr), cudaErrorMemoryAllocation);
}

TEST(Context, ChooseDevicePrefersOneThatIsNewEnough) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=75,80,89");
  cudaDeviceProp wanted{};
  wanted.major = 8;
  wanted.minor = 6;
  int device = -1;
  EXPECT_OK(cudaChooseDevice(&device, &wanted));
  EXPECT_EQ(device, 2);
}

TEST(Peers, AreTheOtherDevicesPrimaryContexts) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,80");
  EXPECT_THAT(CallsOf("Enable", [] { EXPECT_OK(cudaDeviceEnablePeerAccess(1, 0)); }),
              ElementsAre("cuCtxEnablePeerAccess from device 0 to device 1"));
  EXPECT_EQ(CurrentDevice(), 0);
  EXPECT_EQ(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
  EXPECT_OK(cudaDeviceDisablePeerAccess(1));
  EXPECT_EQ(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);

  char* memory[2] = {};
  for (const int device : {0, 1}) {
    ASSERT_OK(cudaSetDevice(device));
    ASSERT_OK(cudaMalloc(&memory[device], 1));
    ASSERT_OK(cudaMemset(memory[device], 'a' + device, 1));
  }
  EXPECT_OK(cudaMemcpyPeer(memory[1], 1, memory[0], 0, 1));
  EXPECT_EQ(*memory[1], 'a');
  EXPECT_EQ(standin::PrimaryRetains(1), 1);
}

}  // namespace
}  // namespace mycudart::test
