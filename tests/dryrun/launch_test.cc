// The compiler's interface, from registration to cuLaunchKernelEx.
#include <ctime>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

cudaError_t LaunchHandle(cudaKernel_t handle) {
  return __cudaLaunchKernel(handle, 1, 1, nullptr, 0, nullptr);
}

TEST(Registration, TouchesNeitherTheDriverNorTheImage) {
  IN_OWN_PROCESS();
  EXPECT_THAT(CallsOf("cu",
                      [] {
                        const Registered garbage("not a fat binary");
                        cudaKernel_t handle = nullptr;
                        EXPECT_OK(__cudaGetKernel(&handle, garbage.stub()));
                      }),
              IsEmpty());
}

TEST(Registration, IgnoresHandlesThatAreNotRegistered) {
  IN_OWN_PROCESS();
  void** handle = Registered(Fixture("plain")).handle();
  char stub = 0;
  __cudaRegisterFunction(handle, &stub, nullptr, "probe", -1, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  __cudaUnregisterFatBinary(handle);
  __cudaUnregisterFatBinary(nullptr);
  cudaKernel_t kernel = nullptr;
  EXPECT_EQ(__cudaGetKernel(&kernel, &stub), cudaErrorInvalidDeviceFunction);
}

TEST(Registration, UnregisteringASharedStubRemovesOnlyItsOwn) {
  IN_OWN_PROCESS();
  char stub = 0;
  std::optional<Registered> first(Fixture("cubin90"));
  const Registered second(Fixture("plain_ptx"));
  for (void** handle : {first->handle(), second.handle()}) {
    __cudaRegisterFunction(handle, &stub, nullptr, "other", -1, nullptr, nullptr, nullptr, nullptr,
                           nullptr);
  }
  cudaKernel_t kept = nullptr;
  ASSERT_OK(__cudaGetKernel(&kept, &stub));
  const auto launch = [&] {
    EXPECT_OK(cudaLaunchKernel(&stub, 1, 1, nullptr, 0, nullptr));
    EXPECT_OK(LaunchHandle(kept));
  };
  EXPECT_THAT(CallsOf("Launch", launch),
              ElementsAre(HasSubstr("cubin sm_90"), HasSubstr("cubin sm_90")));
  first.reset();
  EXPECT_THAT(CallsOf("Launch", launch),
              ElementsAre(HasSubstr("PTX compute_75"), HasSubstr("PTX compute_75")));
}

TEST(Registration, TakesTimeInProportionToTheFatBinariesThatShareStubs) {
  IN_OWN_PROCESS();
  static std::array<char, 20> symbols;
  const auto seconds_for = [](size_t count, bool oldest_first) {
    Wrapper wrapper;
    std::vector<void**> handles(count);
    const clock_t start = clock();
    for (void**& handle : handles) {
      handle = __cudaRegisterFatBinary(&wrapper);
      for (char& symbol : symbols) {
        __cudaRegisterFunction(handle, &symbol, nullptr, "k", -1, nullptr, nullptr, nullptr,
                               nullptr, nullptr);
        __cudaRegisterVar(handle, &symbol, nullptr, "v", 0, 1, 0, 0);
      }
    }
    if (!oldest_first) std::ranges::reverse(handles);
    std::ranges::for_each(handles, __cudaUnregisterFatBinary);
    return static_cast<double>(clock() - start) / CLOCKS_PER_SEC;
  };
  // Twenty times the work. In quadratic time, it would take 400 times as long.
  for (const bool oldest_first : {false, true})
    EXPECT_LT(seconds_for(4000, oldest_first), 120 * seconds_for(200, oldest_first));
}

TEST(Registration, UnregisteringUnloads) {
  IN_OWN_PROCESS();
  for (const char* fixture : {"plain", "variables"}) {
    EXPECT_OK(Registered(Fixture(fixture)).Launch());
    EXPECT_EQ(standin::LiveObjects(), 0) << fixture;
  }
}

TEST(Launch, TheFirstLoadsAModuleAndTheSecondOnlyLaunches) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  const Registered unused(Fixture("zstd"));
  EXPECT_THAT(CallsOf("Module", [&] { EXPECT_OK(binary.Launch()); }),
              testing::IsSupersetOf({"cuModuleLoadData cubin sm_90", "cuModuleGetFunction probe"}));
  EXPECT_THAT(CallsOf("cu", [&] { EXPECT_OK(binary.Launch()); }),
              ElementsAre("cuCtxGetId",
                          "cuLaunchKernelEx probe<<<1, 1, 0>>> cubin sm_90 on device 0 (not run)"));
}

TEST(Launch, EightStreamsInTurnAreAskedAboutOnce) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  std::array<cudaStream_t, 9> streams{};
  for (cudaStream_t& stream : streams) ASSERT_OK(cudaStreamCreate(&stream));
  const auto questions = [&](size_t count) {
    const auto launch = [&] {
      for (size_t i = 0; i < 3 * count; ++i) EXPECT_OK(binary.Launch(nullptr, streams[i % count]));
    };
    return CallsOf("StreamGetCtx", launch).size();
  };
  // The tracker asks once for each, too.
  EXPECT_EQ(questions(8), 8 + 8);
  EXPECT_EQ(questions(9), 3 * 9 - 8 + 1);
}

TEST(Launch, KernelsOfOneFatBinaryShareItsModule) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"), {.kernels = {"probe", "other"}});
  ASSERT_OK(binary.Launch());
  EXPECT_THAT(
      CallsOf("Module", [&] { cudaLaunchKernel(binary["other"], 1, 1, nullptr, 0, nullptr); }),
      ElementsAre("cuModuleGetFunction other"));
}

TEST(Launch, AStubsHandleCarriesTheConfiguration) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaKernel_t handle = nullptr;
  ASSERT_OK(__cudaGetKernel(&handle, binary.stub()));
  EXPECT_THAT(
      CallsOf("Launch",
              [&] { __cudaLaunchKernel_ptsz(handle, {2, 3, 4}, 32, nullptr, 64, nullptr); }),
      ElementsAre(HasSubstr("[per-thread stream] probe<<<(2, 3, 4), 32, 64>>>")));
}

TEST(Launch, AStaleHandleGivesAnErrorEvenWhenItsRecordIsReused) {
  IN_OWN_PROCESS();
  cudaKernel_t stale = nullptr;
  ASSERT_OK(__cudaGetKernel(&stale, Registered(Fixture("plain")).stub()));
  const Registered next(Fixture("plain"));
  ASSERT_OK(next.Launch());
  EXPECT_EQ(LaunchHandle(stale), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(LaunchHandle(nullptr), cudaErrorInvalidDeviceFunction);
}

// As from a destructor function: the driver has shut down, and then the kernel was unregistered.
TEST(Launch, AtExitAStaleHandleGivesTheErrorThatLibrariesIgnore) {
  IN_OWN_PROCESS();
  cudaKernel_t stale = nullptr;
  ASSERT_OK(cudaFree(nullptr));
  ASSERT_OK(__cudaGetKernel(&stale, Registered(Fixture("plain")).stub()));
  standin::SetHook([](std::string_view) { return CUDA_ERROR_DEINITIALIZED; });
  EXPECT_EQ(LaunchHandle(stale), cudaErrorCudartUnloading);
  EXPECT_EQ(LaunchHandle(nullptr), cudaErrorCudartUnloading);
}

TEST(Launch, AsksAboutCapturesOnlyWhileOneIsOpen) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  for (const auto& [how, ending] : CaptureEndings()) {
    ending();
    cudaStream_t stream = nullptr;
    ASSERT_OK(cudaStreamCreate(&stream));
    const Words questions =
        CallsOf("IsCapturing", [&] { EXPECT_OK(binary.Launch(nullptr, stream)); });
    const bool unseen = how == "ended through the driver" && !IsUnderShim();
    EXPECT_EQ(questions.size(), unseen ? 1 : 0) << how;
    ASSERT_OK(cudaDeviceReset());
  }
}

TEST(Launch, ConfigurationsNestToAnyDepth) {
  IN_OWN_PROCESS();
  for (unsigned i = 1; i <= 1000; ++i) ASSERT_EQ(__cudaPushCallConfiguration(i, 2, i, nullptr), 0);
  dim3 grid;
  dim3 block;
  size_t shared = 0;
  cudaStream_t stream = nullptr;
  const auto pop = [&] {
    return __cudaPopCallConfiguration(&grid, &block, &shared, static_cast<void*>(&stream));
  };
  for (unsigned i = 1000; i >= 1; --i) {
    ASSERT_OK(pop());
    ASSERT_EQ(std::tuple(grid.x, block.x, shared), std::tuple(i, 2, i));
  }
  EXPECT_EQ(pop(), cudaErrorMissingConfiguration);
}

}  // namespace
}  // namespace mycudart::test
