// Fork, threads and green contexts.
#include <sys/wait.h>

#include <latch>

#include "conformance/conformance.h"
#include "support/fixtures.h"
#include "support/registered.h"

namespace mycudart::test {
namespace {

using Process = OnGpu;

void InChild(const std::function<void()>& action) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    action();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Process, AChildCanUseTheGpuOnlyIfItsParentHadNotStarted) {
  IN_OWN_PROCESS();
  InChild([] { EXPECT_EQ(ResultOf(Increment), 41); });
  EXPECT_EQ(ResultOf(Increment), 41);
  InChild([] {
    int value = 0;
    EXPECT_OK(cudaGetLastError());
    EXPECT_OK(cudaGetDeviceCount(&value));
    EXPECT_EQ(cudaGetDevice(&value), cudaErrorInitializationError);
    EXPECT_EQ(Launch(Config(), Bounded), cudaErrorInitializationError);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInitializationError);
    EXPECT_OK(cudaGetLastError());
  });
  EXPECT_EQ(ResultOf(Increment), 42);
}

TEST_F(Process, ThreadsRaceToAFirstLaunchWhileOthersLoadAndUnload) {
  IN_OWN_PROCESS();
  const std::string images[] = {Fixture("plain_ptx"), Fixture("static_local")};
  const Buffer total;
  const Buffer scrap;
  std::latch start(68);
  std::vector<std::jthread> threads;
  threads.reserve(68);
  for (int i = 0; i < 68; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) {
        if (i < 64) {
          EXPECT_OK(Launch(Config(1, 1, 0, cudaStreamPerThread), Add, total.get(), 1));
        } else {
          const Registered binary(images[i % 2]);
          EXPECT_OK(binary.Launch(scrap.get(), cudaStreamPerThread));
          EXPECT_OK(cudaStreamSynchronize(cudaStreamPerThread));
        }
      }
    });
  }
  threads.clear();
  EXPECT_EQ(total.Value(), 64 * 20);
}

TEST_F(Process, AGreenContextSharesThePrimarysVariables) {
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
