// Launch batching: what reaches the driver, and in which order.
#include "mycudart/batch.h"

#include <sys/wait.h>

#include <list>
#include <random>
#include <thread>

#include "dryrun/dryrun_test.h"
#include "mycudart/counters.h"

// These tests call the driver, and so have to force it. Time plays no part unless they ask for
// that.
#define BATCHING(...) \
  IN_OWN_PROCESS("MYCUDART_BATCH=force", "MYCUDART_BATCH_WAIT_US=60000000", __VA_ARGS__)

namespace mycudart::test {
namespace {

using testing::SizeIs;

// Launches kernels whose one argument counts the launches.
class Program {
 public:
  Program() { dryrun::TakeLaunches(); }

  cudaError_t Launch(cudaStream_t stream = nullptr, const char* kernel = "probe", dim3 grid = 1,
                     dim3 block = 1, size_t shared = 0) {
    uint64_t number = expected.size();
    void* arguments[] = {&number};
    const cudaError_t error =
        cudaLaunchKernel(binary[kernel], grid, block, arguments, shared, stream);
    if (error == cudaSuccess)
      expected.push_back(Text({kernel, stream, grid.x, {reinterpret_cast<char*>(&number), 8}}));
    return error;
  }
  void Loop(int count, cudaStream_t stream = nullptr) {
    for (int i = 0; i < count; ++i)
      ASSERT_OK(Launch(stream, i % 3 == 0 ? "other" : "probe", 1 + i % 7));
  }

  // All that the driver has got so far.
  const Words& Submitted() {
    for (const dryrun::Launch& launch : dryrun::TakeLaunches()) submitted_.push_back(Text(launch));
    return submitted_;
  }
  size_t Held() { return expected.size() - Submitted().size(); }

  const Registered binary{Fixture("plain"), {.kernels = {"probe", "other"}}};
  Words expected;

 private:
  static std::string Text(const dryrun::Launch& launch) {
    return testing::PrintToString(
        std::tuple(launch.stream, launch.kernel, launch.grid, launch.arguments));
  }
  Words submitted_;
};

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreate(&stream));
  return stream;
}

TEST(Batch, IsOffByDefault) {
  IN_OWN_PROCESS();
  Program program;
  program.Loop(100);
  EXPECT_EQ(program.Held(), 0);
}

TEST(Batch, ALoopRunsAsOneGraphWithFreshArgumentsAndGrids) {
  BATCHING();
  Program program;
  program.Loop(2 + 60 * 10 + 5);
  EXPECT_EQ(program.Held(), 5);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  // Each kernel's first launch is not held, and the third batch earns the graph.
  EXPECT_EQ(mycudartGetCount(mycudartLaunchesHeld), 605);
  EXPECT_EQ(mycudartGetCount(mycudartLaunchesReplayed), 60 * 8);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 1);
}

TEST(Batch, ACallThatCouldTellSubmitsFromAnyThreadAndAQueryDoesNot) {
  BATCHING("MYCUDART_DRYRUN_GPUS=90,90");
  Program program;
  program.Loop(10);
  int device = 0;
  cudaStreamCaptureStatus capture{};
  EXPECT_OK(cudaGetLastError() ?: cudaGetDevice(&device) ?: cudaSetDevice(0) ?: cudaStreamIsCapturing(nullptr, &capture));
  EXPECT_EQ(program.Held(), 8);
  std::thread([] { EXPECT_OK(cudaSetDevice(1) ?: cudaStreamQuery(nullptr)); }).join();
  EXPECT_EQ(program.Submitted(), program.expected);
}

TEST(Batch, ABadLaunchFailsAtItsOwnCall) {
  BATCHING();
  Program program;
  const auto set_limit = [&](int bytes) {
    return cudaFuncSetAttribute(program.binary.stub(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                bytes);
  };
  ASSERT_OK(set_limit(60000));
  for (int i = 0; i < 10; ++i) ASSERT_OK(program.Launch(nullptr, "probe", 1, 1, 60000));
  EXPECT_EQ(program.Held(), 9);
  ASSERT_OK(set_limit(1000));
  EXPECT_EQ(program.Launch(nullptr, "probe", 1, 1, 60000), cudaErrorInvalidValue);

  const auto expect_refused = [&](const std::function<cudaError_t()>& launch) {
    program.Loop(20);
    ASSERT_GT(program.Held(), 0);
    EXPECT_NE(launch(), cudaSuccess);
  };
  expect_refused([&] { return program.Launch(nullptr, "probe", 0); });
  expect_refused([&] { return program.Launch(nullptr, "probe", {1, 65536}); });
  expect_refused([&] { return program.Launch(nullptr, "probe", 1, 1025); });
  expect_refused([&] { return program.Launch(reinterpret_cast<cudaStream_t>(64)); });
  expect_refused(
      [&] { return cudaLaunchKernel(program.binary.stub(), 1, 1, nullptr, 0, nullptr); });
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
}

TEST(Batch, PerThreadStreamsCapturesAndAttributesAreNotHeld) {
  BATCHING();
  Program program;
  cudaStream_t stream = NewStream();
  program.Loop(10, cudaStreamPerThread);
  EXPECT_EQ(program.Held(), 0);
  program.Loop(10, stream);
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  program.Loop(10, stream);
  EXPECT_EQ(program.Held(), 0);

  void* argument = nullptr;
  void* arguments[] = {static_cast<void*>(&argument)};
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(cudaLaunchCooperativeKernel(program.binary.stub(), 1, 1, arguments, 0, nullptr));
    EXPECT_THAT(dryrun::TakeLaunches(), SizeIs(1));
  }
}

// Launches may change places only if they are on two streams, neither of them the legacy one.
TEST(Batch, RandomProgramsKeepEveryOrderThatCudaPromises) {
  BATCHING();
  Program program;
  std::vector<cudaStream_t> streams = {nullptr};
  while (streams.size() < 40) streams.push_back(NewStream());
  std::mt19937 random(5);
  for (int step = 0; step < 400; ++step) {
    cudaStream_t stream = streams[random() % (step % 100 < 50 ? 3 : streams.size())];
    program.Loop(static_cast<int>(random() % 4 == 0 ? random() % 200 : random() % 8), stream);
    if (random() % 30 != 0) continue;
    ASSERT_OK(cudaStreamQuery(stream));
    ASSERT_EQ(program.Held(), 0);
  }
  ASSERT_OK(cudaDeviceSynchronize());

  const auto in_promised_order = [](Words launches) {
    const auto stream = [](const std::string& launch) {
      return launch.substr(0, launch.find(','));
    };
    for (auto start = launches.begin(); start != launches.end();) {
      const auto legacy = std::ranges::find(start, launches.end(), "(NULL", stream);
      std::ranges::stable_sort(start, legacy, {}, stream);
      start = legacy == launches.end() ? legacy : legacy + 1;
    }
    return launches;
  };
  ASSERT_THAT(program.expected, Contains(testing::StartsWith("(NULL,")));
  EXPECT_EQ(in_promised_order(program.Submitted()), in_promised_order(program.expected));
  EXPECT_GT(mycudartGetCount(mycudartLaunchesReplayed), 500);
}

TEST(Batch, ThreadsLoseNothing) {
  BATCHING("MYCUDART_BATCH_WAIT_US=2000");
  const Program program;
  std::list<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      cudaStream_t stream = NewStream();
      for (uintptr_t step = 0; step < 2000; ++step) {
        EXPECT_OK(program.binary.Launch(reinterpret_cast<void*>(step), stream));
        if (step % 500 == 499) {
          EXPECT_OK(cudaStreamSynchronize(stream));
        }
      }
    });
  }
  threads.clear();
  std::map<CUstream, uint64_t> next;
  for (const dryrun::Launch& launch : dryrun::TakeLaunches()) {
    const uint64_t step = next[launch.stream]++;
    ASSERT_EQ(std::memcmp(launch.arguments.data(), &step, sizeof step), 0) << step;
  }
  EXPECT_THAT(next, AllOf(SizeIs(4), testing::Each(testing::Pair(testing::_, 2000))));
}

TEST(Batch, WhatIsHeldGoesByItselfAlsoAfterTheTimerHasSlept) {
  BATCHING("MYCUDART_BATCH_WAIT_US=2000");
  Program program;
  for (int round = 0; round < 3; ++round) {
    program.Loop(20);
    for (int i = 0; i < 5000 && program.Held() != 0; ++i) usleep(1000);
    EXPECT_EQ(program.Submitted(), program.expected);
    usleep(100'000);
  }
  EXPECT_GE(mycudartGetCount(mycudartLaunchesHeld), 3);
}

TEST(Batch, LittleIsHeldWhereEachLaunchIsWaitedFor) {
  BATCHING();
  Program program;
  for (int i = 0; i < 3000; ++i) ASSERT_OK(program.Launch() ?: cudaStreamSynchronize(nullptr));
  EXPECT_LT(mycudartGetCount(mycudartLaunchesHeld), 12);
  program.Loop(3000);
  EXPECT_GT(mycudartGetCount(mycudartLaunchesReplayed), 1500);
}

TEST(Batch, TheCacheIsBoundedAndMakesRoomInTime) {
  BATCHING();
  const Registered binary(Fixture("plain"));
  const auto loop = [&](int batches) {
    cudaStream_t stream = NewStream();
    for (int i = 0; i < 60 * batches; ++i) ASSERT_OK(binary.Launch(nullptr, stream));
    ASSERT_OK(cudaStreamSynchronize(stream));
  };
  for (int i = 0; i < 140; ++i) loop(4);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 128);
  const auto replayed = mycudartGetCount(mycudartLaunchesReplayed);
  loop(700);
  EXPECT_GT(mycudartGetCount(mycudartLaunchesReplayed), replayed);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 128);
}

TEST(Batch, IfTheDriverRefusesAGraphTheLaunchesGoOneByOne) {
  BATCHING();
  for (const char* call : {"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags",
                           "cuGraphExecKernelNodeSetParams", "cuGraphLaunch"}) {
    Program program;
    FailOnce(call, CUDA_ERROR_OUT_OF_MEMORY);
    program.Loop(400);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(program.Submitted(), program.expected) << call;
  }
  EXPECT_EQ(dryrun::LiveObjects(), 0);
}

TEST(Batch, AHeldLaunchThatFailsAfterAllIsReportedOnce) {
  BATCHING();
  Program program;
  program.Loop(10);
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorMemoryAllocation); }),
              HasSubstr("held for a batch has failed: out of memory"));
  EXPECT_EQ(program.Held(), 1);
  EXPECT_OK(cudaDeviceSynchronize());
}

TEST(Batch, SurvivesResetsUnloadingAndFork) {
  BATCHING();
  std::optional<Program> program(std::in_place);
  for (const auto reset : {+[] { EXPECT_OK(cudaDeviceReset()); },
                           +[] {
                             EXPECT_OK(cudaDeviceSynchronize());
                             EXPECT_OK(cuDevicePrimaryCtxReset(0));
                           }}) {
    program->Loop(310);
    reset();
    EXPECT_EQ(program->Submitted(), program->expected);
  }
  program->Loop(310);
  const size_t held = program->Held();
  ASSERT_GT(held, 0);
  if (fork() == 0)
    _exit(cudaDeviceSynchronize() == cudaErrorInitializationError && program->Held() == held ? 0
                                                                                             : 1);
  int status = 0;
  wait(&status);
  EXPECT_EQ(status, 0);
  program.reset();
  EXPECT_THAT(dryrun::TakeLaunches(), SizeIs(held));
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 0);
}

TEST(Batch, AScopeHoldsOnlyItsStreamUntilTheOutermostEnds) {
  IN_OWN_PROCESS("MYCUDART_BATCH_WAIT_US=60000000");
  Program program;
  cudaStream_t stream = NewStream();
  {
    const BatchScope outer(stream);
    program.Loop(10);
    EXPECT_EQ(program.Held(), 0);
    {
      const BatchScope inner(stream);
    }
    program.Loop(10, stream);
    EXPECT_EQ(program.Held(), 8);
  }
  EXPECT_EQ(program.Held(), 0);
  program.Loop(10, stream);
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_EQ(mycudartBatchEnd(stream), cudaErrorIllegalState);
}

TEST(Batch, TheSettingTurnsScopesOffToo) {
  IN_OWN_PROCESS("MYCUDART_BATCH= Off\r");
  Program program;
  const BatchScope scope(nullptr);
  program.Loop(10);
  EXPECT_EQ(program.Held(), 0);
}

}  // namespace
}  // namespace mycudart::test
