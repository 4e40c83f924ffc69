// Races. CI runs these under ThreadSanitizer too.
#include <latch>
#include <thread>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

void Race(int count, const std::function<void(int)>& action) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      action(i);
    });
  }
}

TEST(Threads, RacingToAFirstLaunchLoadsOnce) {
  IN_OWN_PROCESS();
  const Registered module(Fixture("zstd"));
  const Registered library(Fixture("variables"));
  EXPECT_THAT(
      CallsOf(
          "LoadData",
          [&] { Race(64, [&](int i) { EXPECT_OK((i % 2 == 0 ? module : library).Launch()); }); }),
      testing::SizeIs(2));
  EXPECT_EQ(standin::PrimaryRetains(0), 1);
}

TEST(Threads, DevicesThatRaceShareOneLibrary) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90,80,80");
  for (int round = 0; round < 20; ++round) {
    const Registered binary(Fixture("variables"));
    cudaKernel_t kernels[4] = {};
    Race(4, [&](int device) {
      EXPECT_OK(cudaSetDevice(device));
      EXPECT_OK(cudaGetKernel(&kernels[device], binary.stub()));
    });
    EXPECT_THAT(kernels, testing::Each(kernels[0]));
  }
  EXPECT_EQ(standin::LiveObjects(), 0);
}

TEST(Threads, LaunchWhileOthersLoadAndUnload) {
  IN_OWN_PROCESS();
  const std::string image = Fixture("plain");
  const Registered binary(image);
  Race(72, [&](int i) {
    for (int round = 0; round < 30; ++round) {
      EXPECT_OK(i < 64 ? binary.Launch() : Registered(image).Launch());
    }
  });
}

TEST(Threads, ALoadThatWaitsHoldsUpNoOtherLaunch) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90");
  const Registered loaded(Fixture("plain"));
  const Registered slow(Fixture("zstd"));
  ASSERT_OK(loaded.Launch());
  std::atomic<bool> first = true;
  standin::SetHook([&](std::string_view function) {
    if (function == "cuModuleLoadData" && first.exchange(false)) {
      std::thread([&] {
        EXPECT_OK(loaded.Launch());
        EXPECT_OK(Registered(Fixture("lz4")).Launch());
        EXPECT_OK(cudaSetDevice(1));
        EXPECT_OK(slow.Launch());
      }).join();
    }
    return CUDA_SUCCESS;
  });
  EXPECT_OK(slow.Launch());
  standin::SetHook(nullptr);
}

}  // namespace
}  // namespace mycudart::test
