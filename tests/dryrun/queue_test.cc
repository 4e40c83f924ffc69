// The queue's launches: which are queued and replayed, and what reaches the driver.
#include "dryrun/queue_test.h"

#include <sys/time.h>
#include <sys/wait.h>

#include <csignal>
#include <list>
#include <random>

#include "base/cpus.h"
#include "mycudart/batch.h"

namespace mycudart::test {
namespace {

using testing::SizeIs;

TEST(Queue, IsOffByDefault) {
  IN_OWN_PROCESS();
  Program program;
  program.Loop(100);
  EXPECT_EQ(program.Held(), 0);
}

TEST(Queue, ALoopRunsAsOneGraphWithFreshArgumentsAndGrids) {
  QUEUEING();
  Program program;
  // Each kernel's first launch is not queued, and 128 more earn the graph.
  program.Loop(2 + 128 + 60 * 10 + 3);
  EXPECT_TRUE(Eventually([&] { return program.Held() == 3; }));
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_EQ(Queued(), 731);
  EXPECT_EQ(Replayed(), 600);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 1);
}

TEST(Queue, ShortSequencesBetweenSynchronisationsAreReplayedToo) {
  QUEUEING();
  Program program;
  for (int round = 0; round < 100; ++round) {
    program.Loop(16);
    ASSERT_OK(cudaDeviceSynchronize());
  }
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_GT(Replayed(), 1100);
}

TEST(Queue, FastWithBatchingOffMakesNoGraphs) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  IN_OWN_PROCESS("MYCUDART_FAST=1", "MYCUDART_BATCH=0", "MYCUDART_BATCH_WAIT_US=1000");
  Program program;
  program.Loop(1000);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_EQ(Queued(), 998);
  EXPECT_EQ(Replayed(), 0);
}

TEST(Queue, FastAsShippedQueuesALoopIfThereAreTwoCpus) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  IN_OWN_PROCESS("MYCUDART_FAST=1");
  Program program;
  // Its first window of calls may lose its CPU.
  for (int i = 0; i < 300 && Queued() == 0; ++i) program.Loop(100);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_EQ(Queued() != 0, AllowedCpus() >= 2);
}

TEST(Queue, KernelsThatWouldNoticeStayOutOfGraphs) {
  QUEUEING();
  const Registered binary(Fixture("hazards"), {.kernels = {"quiet", "prints", "counts"}});
  void* argument = nullptr;
  void* arguments[] = {static_cast<void*>(&argument)};
  const auto replays = [&](const char* kernel, cudaStream_t stream, int dependent = 0) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization, {}, {}};
    attribute.val.programmaticStreamSerializationAllowed = dependent;
    const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
    const uint64_t before = Replayed();
    for (int i = 0; i < 400; ++i)
      EXPECT_OK(cudaLaunchKernelExC(&config, binary[kernel], arguments));
    EXPECT_OK(cudaDeviceSynchronize());
    return Replayed() != before;
  };
  cudaStream_t stream = NewStream();
  EXPECT_FALSE(replays("prints", stream));
  EXPECT_FALSE(replays("counts", stream));
  EXPECT_FALSE(replays("quiet", stream, /*dependent=*/1));
  EXPECT_TRUE(replays("quiet", stream));
  cudaStreamAttrValue remote{};
  remote.memSyncDomain = cudaLaunchMemSyncDomainRemote;
  ASSERT_OK(cudaStreamSetAttribute(stream, cudaLaunchAttributeMemSyncDomain, &remote));
  EXPECT_FALSE(replays("quiet", stream));
}

TEST(Queue, SoDoThoseThatTheProgramLoadsItself) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  QUEUEING();
  ASSERT_OK(cudaFree(nullptr));
  const std::string image = Fixture("hazards");
  CUmodule module = nullptr;
  CUmodule from_file = nullptr;
  CUlibrary library = nullptr;
  CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* yes = &preserved;
  ASSERT_OK(cuModuleLoadData(&module, std::string(image).data()));
  ASSERT_OK(cuModuleLoad(&from_file, MYCUDART_BUILD_DIR "/tests/fixtures/hazards.fatbin"));
  ASSERT_OK(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, &preserved, &yes, 1));
  for (const std::string name : {"prints", "counts", "quiet"}) {
    std::array<CUfunction, 4> forms{};
    auto* kernel = reinterpret_cast<CUkernel*>(&forms[1]);
    ASSERT_OK(cuModuleGetFunction(forms.data(), module, name.c_str()));
    ASSERT_OK(cuLibraryGetKernel(kernel, library, name.c_str()));
    ASSERT_OK(cuKernelGetFunction(&forms[2], *kernel));
    ASSERT_OK(cuModuleGetFunction(&forms[3], from_file, name.c_str()));
    for (CUfunction form : forms) {
      const uint64_t before = Replayed();
      for (int i = 0; i < 400; ++i)
        ASSERT_OK(cuLaunchKernel(form, 1, 1, 1, 1, 1, 1, 0, nullptr, &yes, nullptr));
      ASSERT_OK(cuCtxSynchronize());
      EXPECT_EQ(Replayed() != before, name == "quiet") << name;
    }
  }
}

// A signal finds the thread anywhere, also with the queue's lock held.
TEST(Queue, ExitFromASignalHandlerEndsTheProcess) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer puts signals off.";
#endif
  if (!InOwnProcess()) {
    for (int i = 0; i < 10; ++i) {
      const Outcome outcome =
          ExecuteThisTest({"MYCUDART_BATCH=force", "MYCUDART_BATCH_WAIT_US=50"});
      ASSERT_EQ(outcome.status, 7) << outcome;
    }
    return;
  }
  static const Registered binary(Fixture("plain"));
  alarm(20);
  std::signal(SIGVTALRM, [](int) { std::exit(7); });
  for (int i = 0;; ++i) {
    const itimerval soon{{}, {0, 1000}};
    if (i == 3000) setitimer(ITIMER_VIRTUAL, &soon, nullptr);
    ASSERT_OK(binary.Launch());
  }
}

TEST(Queue, ExitGivesUpOnABlockedWorker) {
  if (!InOwnProcess()) {
    EXPECT_EQ(ExecuteThisTest({"MYCUDART_BATCH=force"}).status, 7);
    return;
  }
  static Program program;
  program.Loop(2);
  const BlockedWorker blocked;
  program.Loop(10);
  alarm(20);
  std::exit(Queued() != 0 ? 7 : 1);
}

TEST(Queue, ABadLaunchFailsAtItsOwnCall) {
  QUEUEING();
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

TEST(Queue, PerThreadStreamsAndCapturesAreNotQueued) {
  QUEUEING();
  Program program;
  cudaStream_t stream = NewStream();
  program.Loop(10, cudaStreamPerThread);
  EXPECT_EQ(program.Held(), 0);
  program.Loop(10, stream);
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const uint64_t queued = Queued();
  program.Loop(10, stream);
  EXPECT_EQ(Queued(), queued);
  EXPECT_EQ(program.Submitted().size(), 20);
  cudaGraph_t graph = nullptr;
  size_t nodes = 0;
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  ASSERT_OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 10);
}

TEST(Queue, NothingIsQueuedUntilTheLastOfSeveralCapturesHasEnded) {
  QUEUEING();
  Program program;
  const std::array streams = {NewStream(cudaStreamNonBlocking), NewStream(cudaStreamNonBlocking)};
  program.Loop(2);
  for (cudaStream_t stream : streams)
    ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (cudaStream_t stream : streams) {
    program.Loop(10);
    cudaGraph_t graph = nullptr;
    ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  }
  EXPECT_EQ(Queued(), 0);
  program.Loop(10);
  EXPECT_EQ(Queued(), 10);
}

TEST(Queue, GoesOnHoweverACaptureHasEnded) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  QUEUEING();
  Program program;
  for (const auto& [name, capture] : CaptureEndings()) {
    capture();
    const uint64_t before = Queued();
    program.Loop(10);
    EXPECT_GE(Queued() - before, 8) << name;
  }
}

TEST(Queue, TakesTheAttributesThatItKnowsButNoneThatNamesAnEvent) {
  QUEUEING();
  const Program program;
  const auto queued_of_three = [&](cudaLaunchAttribute attribute, unsigned grid_step = 0) {
    const uint64_t before = Queued();
    void* argument = nullptr;
    void* arguments[] = {static_cast<void*>(&argument)};
    for (unsigned i = 0; i < 3; ++i) {
      attribute.val.pad[40] = static_cast<char>(i);  // Which is no part of any value.
      const cudaLaunchConfig_t config{2 + i * grid_step, 1, 0, nullptr, &attribute, 1};
      EXPECT_OK(cudaLaunchKernelExC(&config, program.binary.stub(), arguments));
    }
    return Queued() - before;
  };
  EXPECT_EQ(queued_of_three({cudaLaunchAttributePriority, {}, {.priority = -1}}, 1), 2);
  EXPECT_EQ(queued_of_three({cudaLaunchAttributeClusterDimension, {}, {.clusterDim = {2, 1, 1}}}),
            2);
  EXPECT_EQ(queued_of_three({cudaLaunchAttributeNvlinkUtilCentricScheduling, {}, {}}), 2);
  EXPECT_EQ(queued_of_three({cudaLaunchAttributeCooperative, {}, {.cooperative = 1}}, 1), 0);
  EXPECT_EQ(queued_of_three({cudaLaunchAttributeLaunchCompletionEvent, {}, {}}), 0);
}

TEST(Queue, RandomProgramsReachTheDriverInTheirOrder) {
  QUEUEING();
  Program program;
  std::vector<cudaStream_t> streams = {nullptr};
  while (streams.size() < 80) streams.push_back(NewStream(streams.size() % 2));
  std::mt19937 random(5);
  for (int step = 0; step < 400; ++step) {
    cudaStream_t stream = streams[random() % (step % 100 < 50 ? 3 : streams.size())];
    program.Loop(static_cast<int>(random() % 4 == 0 ? random() % 200 : random() % 8), stream);
    if (random() % 30 == 0) {
      ASSERT_OK(cudaStreamSynchronize(stream));
    }
  }
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_GT(Replayed(), 500);
}

TEST(Queue, ThreadsLoseNothing) {
  QUEUEING("MYCUDART_BATCH_WAIT_US=2000");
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
  for (const standin::Launch& launch : standin::TakeLaunches()) {
    const uint64_t step = next[launch.stream]++;
    ASSERT_EQ(std::memcmp(launch.arguments.data(), &step, sizeof step), 0) << step;
  }
  EXPECT_THAT(next, AllOf(SizeIs(4), testing::Each(testing::Pair(testing::_, 2000))));
}

TEST(Queue, WhatIsHeldGoesByItselfAlsoAfterTheWorkerHasSlept) {
  QUEUEING("MYCUDART_BATCH_WAIT_US=2000");
  Program program;
  for (int round = 0; round < 3; ++round) {
    program.Loop(20);
    EXPECT_TRUE(Eventually([&] { return program.Held() == 0; }));
    EXPECT_EQ(program.Submitted(), program.expected);
    usleep(100'000);
  }
  EXPECT_GE(Queued(), 3);
}

TEST(Queue, AnIdleWorkerUsesNoCpu) {
  IN_OWN_PROCESS("MYCUDART_BATCH=force");
  Program program;
  program.Loop(100);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_GT(Queued(), 0);
  EXPECT_TRUE(Eventually([] {
    const clock_t before = clock();
    usleep(100'000);
    return clock() - before < CLOCKS_PER_SEC / 500;
  }));
}

TEST(Queue, LaunchesPassThroughWhereTheWorkerIsSlower) {
  IN_OWN_PROCESS("MYCUDART_BATCH=force");
  Program program;
  static const pthread_t caller = pthread_self();
  standin::SetHook([](std::string_view function) {
    if (function == "cuLaunchKernelEx" && pthread_self() != caller) usleep(200);
    return CUDA_SUCCESS;
  });
  for (int i = 0; i < 10'000; ++i) ASSERT_OK(program.Launch() ?: cudaStreamSynchronize(nullptr));
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_THAT(Queued(), AllOf(testing::Gt(0), testing::Lt(3000)));
}

TEST(Queue, TheCacheIsBoundedAndMakesRoomInTime) {
  QUEUEING();
  const Registered binary(Fixture("plain"));
  const auto loop = [&](int launches) {
    cudaStream_t stream = NewStream();
    for (int i = 0; i < launches; ++i) ASSERT_OK(binary.Launch(nullptr, stream));
    ASSERT_OK(cudaStreamSynchronize(stream));
  };
  for (int i = 0; i < 140; ++i) loop(200);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 128);
  const auto replayed = Replayed();
  loop(42'000);
  EXPECT_GT(Replayed(), replayed);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 128);
}

TEST(Queue, IfTheDriverRefusesAGraphTheLaunchesGoOneByOne) {
  QUEUEING();
  for (const char* call : {"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags",
                           "cuGraphExecKernelNodeSetParams", "cuGraphLaunch"}) {
    Program program;
    FailOnce(call, CUDA_ERROR_OUT_OF_MEMORY);
    program.Loop(400);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(program.Submitted(), program.expected) << call;
  }
  EXPECT_EQ(standin::LiveObjects(), 0);
}

TEST(Queue, ALaunchThatFailsAfterAllIsNamedAndReportedOnceByACallThatDoesItsJob) {
  QUEUEING();
  Program program;
  void* memory = nullptr;
  ASSERT_OK(cudaMalloc(&memory, 8));
  program.Loop(10);
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY);
  const size_t objects = standin::LiveObjects();
  EXPECT_THAT(StderrOf([&] { EXPECT_OK(cudaFree(memory)); }),
              HasSubstr("a queued launch of probe has failed: out of memory"));
  EXPECT_EQ(standin::LiveObjects(), objects - 1);
  EXPECT_THAT(
      CallsOf("Synchronize", [] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorMemoryAllocation); }),
      SizeIs(1));
  EXPECT_EQ(program.Held(), 1);
  EXPECT_OK(cudaDeviceSynchronize());
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(program.Launch(), cudaErrorMemoryAllocation);
}

TEST(Queue, AScopeEndsAlsoWhenItReportsAFailure) {
  IN_OWN_PROCESS("MYCUDART_BATCH_WAIT_US=60000000", "MYCUDART_LOG=off");
  Program program;
  ASSERT_OK(mycudartBatchBegin(nullptr));
  program.Loop(10);
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(mycudartBatchEnd(nullptr), cudaErrorMemoryAllocation);
  program.Loop(10);
  EXPECT_EQ(Queued(), 8);
}

TEST(Queue, ANewLimitOutdatesGraphsAndAcceptedLaunches) {
  QUEUEING();
  Program program;
  program.Loop(300);
  ASSERT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10));
  EXPECT_GT(Replayed(), 0);
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 0);
  program.Loop(2);
  EXPECT_EQ(program.Submitted(), program.expected);
}

TEST(Queue, UnderTheShimAnAttributeThatIsSetAgainDoesNotWait) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  QUEUEING();
  Program program;
  program.Loop(400);  // Its end is replayed during the first change.
  for (int i = 0; i < 10; ++i) {
    ASSERT_OK(cudaFuncSetAttribute(program.binary.stub(),
                                   cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    ASSERT_OK(program.Launch(nullptr, "probe", 1, 1, 60000));
  }
  EXPECT_EQ(program.Held(), 9);
}

TEST(Queue, SurvivesResetsUnloadingAndFork) {
  QUEUEING();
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
  program->Loop(10);
  const size_t held = program->Held();
  ASSERT_GT(held, 0);
  if (fork() == 0)
    _exit(cudaDeviceSynchronize() == cudaErrorInitializationError && program->Held() == held ? 0
                                                                                             : 1);
  int status = 0;
  wait(&status);
  EXPECT_EQ(status, 0);
  program.reset();
  EXPECT_THAT(standin::TakeLaunches(), SizeIs(held));
  EXPECT_EQ(mycudartGetCount(mycudartGraphsKept), 0);
}

TEST(Queue, AScopeHoldsOnlyItsStreamUntilTheOutermostEnds) {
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

TEST(Queue, TheSettingTurnsScopesOffToo) {
  IN_OWN_PROCESS("MYCUDART_BATCH= Off\r");
  Program program;
  const BatchScope scope(nullptr);
  program.Loop(10);
  EXPECT_EQ(program.Held(), 0);
}

TEST(Queue, AStagedCopyLeavesAQueuedErrorToTheNextSynchronisation) {
  QUEUEING("MYCUDART_COPY_THREADS=3");
  Program program;
  const std::vector<char> host(16 << 20);
  void* device = nullptr;
  ASSERT_OK(cudaMalloc(&device, host.size()));
  ASSERT_OK(program.Launch());
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY);
  ASSERT_OK(program.Launch());
  EXPECT_OK(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
  EXPECT_EQ(mycudartGetCount(mycudartCopiesStaged), 1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorMemoryAllocation);
}

}  // namespace
}  // namespace mycudart::test
