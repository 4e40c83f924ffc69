// What is said when a device fault surfaces.
#include <regex>
#include <thread>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

constexpr const char* kScale = "_Z5scalePfl";
constexpr const char* kPacked = "_Z6packedc4Pair";

void LaunchWithGrid(const Registered& binary, unsigned grid, cudaStream_t stream = nullptr) {
  void* argument = nullptr;
  void* arguments[] = {static_cast<void*>(&argument)};
  cudaLaunchKernel(binary.stub(), grid, 1, arguments, 0, stream);
}

class Typed : public Registered {
 public:
  Typed() : Registered(Fixture("typed"), {.kernels = {kScale, kPacked}}) {}

  void Scale(void* data, long count, cudaStream_t stream = nullptr) const {
    void* arguments[] = {static_cast<void*>(&data), &count};
    EXPECT_OK(cudaLaunchKernel((*this)[kScale], 4, 32, arguments, 0, stream));
  }

  void Packed(void* data, cudaStream_t stream = nullptr) const {
    char first = 7;
    std::pair<long, void*> pair(0, data);
    void* arguments[] = {&first, &pair};
    EXPECT_OK(cudaLaunchKernel((*this)[kPacked], 1, 1, arguments, 0, stream));
  }
};

std::string Surface() {
  FailOnce("cuCtxSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS);
  return StderrOf([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress); });
}

char* Allocate() {
  char* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, 4096));
  return data;
}

cudaGraph_t Capture(const std::function<void(cudaStream_t)>& launch) {
  cudaStream_t stream = NewStream();
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

TEST(Fault, OnlyLaunchesThatMayStillHaveBeenRunningAreSuspectsEvenIfUnloaded) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = NewStream();
  LaunchWithGrid(binary, 1);
  ASSERT_OK(cudaDeviceSynchronize());
  LaunchWithGrid(binary, 2);
  LaunchWithGrid(binary, 3, stream);
  ASSERT_OK(cudaStreamSynchronize(stream));
  Capture([&](cudaStream_t captured) { LaunchWithGrid(binary, 4, captured); });
  LaunchWithGrid(binary, 0);
  LaunchWithGrid(Registered(Fixture("plain")), 5);
  const std::string report = Surface();
  EXPECT_THAT(report,
              AllOf(HasSubstr("illegal memory access"), HasSubstr("2 launches were not seen"),
                    testing::ContainsRegex("run: mycudart debug /[^\n]*dryrun_test[^\n]*\n$")));
  EXPECT_THAT(Suspects(report), ElementsAre("2  probe<<<5, 1, 0, stream 0>>>"));
  EXPECT_EQ(Surface(), "");
}

TEST(Fault, ASuspectOutlastsAnyNumberOfLaunchesAndOtherStreamsSynchronisations) {
  IN_OWN_PROCESS();
  const Typed typed;
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = NewStream();
  typed.Packed(nullptr);
  for (unsigned grid = 1; grid <= 15'000; ++grid) {
    LaunchWithGrid(binary, grid, stream);
    EXPECT_OK(grid == 5000 ? cudaStreamSynchronize(stream) : cudaSuccess);
  }
  EXPECT_THAT(Suspects(Surface()),
              ElementsAre("10,000  probe<<<15000, 1, 0, stream 1>>>", "1  packed on stream 0"));
}

TEST(Fault, EachWayOfSeeingAStreamFinishClearsIt) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t waited_for = NewStream();
  cudaStream_t asked_about = NewStream();
  char* data = Allocate();
  char byte = 0;
  for (cudaStream_t stream : {waited_for, asked_about, cudaStream_t{}, cudaStreamPerThread})
    LaunchWithGrid(binary, 1, stream);
  ASSERT_OK(cudaMemcpy(&byte, data, 1, cudaMemcpyDeviceToHost));
  ASSERT_OK(cudaStreamSynchronize(waited_for));
  ASSERT_OK(cudaStreamSynchronize(cudaStreamPerThread));
  while (cudaStreamQuery(asked_about) == cudaErrorNotReady) continue;
  EXPECT_THAT(Surface(), HasSubstr("none is a suspect."));
}

TEST(Fault, AnEventClearsWhatCameBeforeItsLatestRecordOnly) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = NewStream();
  cudaEvent_t event = nullptr;
  ASSERT_OK(cudaEventCreate(&event));
  LaunchWithGrid(binary, 1, stream);
  ASSERT_OK(cudaEventRecord(event, stream));
  LaunchWithGrid(binary, 2, stream);
  ASSERT_OK(cudaEventSynchronize(event));
  ASSERT_OK(cudaEventRecord(event, stream));
  ASSERT_OK(cudaEventRecord(event, NewStream()));
  ASSERT_OK(cudaEventSynchronize(event));
  EXPECT_THAT(Suspects(Surface()), ElementsAre("1  probe<<<2, 1, 0, stream 1>>>"));
}

TEST(Fault, ALaunchThatLosesItsSlotWhileItIsBlockedIsASuspectUntilItFinishes) {
  IN_OWN_PROCESS();
  const Typed typed;
  const auto launch_while_overtaken = [&](cudaStream_t stream) {
    standin::SetHook(
        [&, is_first = std::make_shared<std::atomic<bool>>(true)](std::string_view call) {
          if (call != "cuLaunchKernelEx" || !is_first->exchange(false)) return CUDA_SUCCESS;
          std::thread([&] {
            for (int i = 0; i < 5000; ++i) typed.Scale(nullptr, 0, cudaStreamPerThread);
            EXPECT_OK(cudaStreamSynchronize(cudaStreamPerThread));
          }).join();
          return CUDA_SUCCESS;
        });
    typed.Packed(nullptr, stream);
  };
  launch_while_overtaken(nullptr);
  ASSERT_OK(cudaStreamSynchronize(nullptr));
  launch_while_overtaken(NewStream());
  EXPECT_THAT(Suspects(Surface()), ElementsAre("1  packed on stream 1"));
}

TEST(Fault, AGraphsOldKernelOutlastsAnyNumberOfReplaysOfItsSuccessor) {
  IN_OWN_PROCESS();
  const Typed typed;
  const auto replay = [&](int times, const std::function<void(cudaStream_t)>& launch) {
    cudaGraphExec_t executable = nullptr;
    ASSERT_OK(cudaGraphInstantiate(&executable, Capture(launch)));
    while (times-- > 0) ASSERT_OK(cudaGraphLaunch(executable, nullptr));
    ASSERT_OK(cudaGraphExecDestroy(executable));
  };
  replay(1, [&](cudaStream_t stream) { typed.Packed(nullptr, stream); });
  replay(5000, [&](cudaStream_t stream) { typed.Scale(nullptr, 0, stream); });
  EXPECT_THAT(Suspects(Surface()),
              ElementsAre(testing::StartsWith("5,000  scale"), testing::StartsWith("1  packed")));
}

TEST(Fault, AWaitClearsNeitherAnotherContextNorAnotherThreadNorADestroyedStream) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90");
  const Registered binary(Fixture("plain"));
  cudaStream_t first_gpus = NewStream();
  cudaStream_t destroyed = NewStream();
  std::thread([&] { LaunchWithGrid(binary, 1, cudaStreamPerThread); }).join();
  std::thread([] { EXPECT_OK(cudaStreamSynchronize(cudaStreamPerThread)); }).join();
  LaunchWithGrid(binary, 2, destroyed);
  ASSERT_OK(cudaStreamDestroy(destroyed));
  ASSERT_OK(cudaStreamSynchronize(NewStream()));
  ASSERT_OK(cudaSetDevice(1));
  LaunchWithGrid(binary, 3, first_gpus);
  LaunchWithGrid(binary, 4);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_THAT(Suspects(Surface()), ElementsAre("3  probe<<<3, 1, 0, stream 1>>>"));
}

TEST(Fault, EachFormOfABlockingDownloadClearsItsStreamAndNoOtherCopyDoes) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  char* device = Allocate();
  std::array<char, 8> host{};
  auto after_launch = [&,
                       grid = 0](const std::function<cudaError_t(cudaMemcpyKind)>& copy) mutable {
    for (const cudaMemcpyKind kind : {cudaMemcpyDeviceToHost, cudaMemcpyDefault}) {
      CUcontext context = nullptr;
      cuCtxCreate(&context, nullptr, 0, 0);  // Each has a default stream of its own.
      LaunchWithGrid(binary, ++grid);
      EXPECT_OK(copy(kind));
    }
  };
  after_launch([&](auto kind) { return cudaMemcpy(host.data(), device, 8, kind); });
  after_launch([&](auto kind) { return cudaMemcpy2D(host.data(), 4, device, 4, 4, 2, kind); });
  after_launch([&](auto) { return cudaMemcpy(device + 8, device, 8, cudaMemcpyDefault); });
  after_launch([&](auto kind) { return cudaMemcpyAsync(host.data(), device, 8, kind); });
  EXPECT_THAT(Suspects(Surface()), ElementsAre("4  probe<<<8, 1, 0, stream 0>>>"));
}

TEST(Fault, ALaunchThatOverlapsAWaitIsNotClearedByIt) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  LaunchWithGrid(binary, 1);
  standin::SetHook([](std::string_view call) {
    if (call == "cuLaunchKernelEx") std::thread([] { EXPECT_OK(cudaDeviceSynchronize()); }).join();
    return CUDA_SUCCESS;
  });
  LaunchWithGrid(binary, 2);
  EXPECT_THAT(Suspects(Surface()), ElementsAre("1  probe<<<2, 1, 0, stream 0>>>"));
}

TEST(Fault, MoreStreamsThanTheTableHoldsLoseNoLaunch) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  for (int i = 0; i < 1100; ++i) LaunchWithGrid(binary, 1, NewStream());
  EXPECT_THAT(Suspects(Surface()), ElementsAre("1,100  probe<<<1, 1, 0, some stream>>>"));
}

TEST(Fault, SuspiciousPointersComeFirstTheWorstOfAll) {
  IN_OWN_PROCESS();
  const Typed typed;
  char* good = Allocate();
  char* freed_later = Allocate();
  char* freed = Allocate();
  ASSERT_OK(cudaFree(freed));
  typed.Packed(freed);
  typed.Scale(freed + 512, 1);
  typed.Scale(reinterpret_cast<void*>(0xbad0), 2);
  typed.Scale(nullptr, 3);
  typed.Scale(freed_later, 4);
  typed.Scale(good + 4, -5);
  ASSERT_OK(cudaFree(freed_later));
  const std::string scale = "scale<<<4, 32, 0, stream 0>>>(float* ";
  EXPECT_THAT(
      Suspects(Surface()),
      ElementsAre(
          "1  " + scale + "#3+512 (freed), long 1)  [argument 1 points into #3, which was freed]",
          "1  packed<<<1, 1, 0, stream 0>>>(char 7, Pair {16 bytes})  [argument 2 points into #3, "
          "which was freed]",
          "1  " + scale + "0xbad0, long 2)  [argument 1 points into no known allocation]",
          "1  " + scale + "null, long 3)  [argument 1 is null]", "2  " + scale + "#1+4, long -5)"));
}

TEST(Fault, AFailedAssertionIsNoReasonToFlagAPointer) {
  IN_OWN_PROCESS();
  const Typed typed;
  typed.Scale(nullptr, 3);
  typed.Scale(reinterpret_cast<void*>(0xbad0), 2);
  FailOnce("cuCtxSynchronize", CUDA_ERROR_ASSERT);
  EXPECT_THAT(Suspects(StderrOf([] { cudaDeviceSynchronize(); })),
              ElementsAre(testing::EndsWith("long 2)")));
}

TEST(Fault, VariablesAndRegisteredMemoryAreNotSuspicious) {
  IN_OWN_PROCESS();
  const Typed typed;
  const Registered variables(Fixture("variables"), {.kernels = {}, .variables = {"counter"}});
  std::array<char, 64> registered{};
  void* variable = nullptr;
  ASSERT_OK(cudaGetSymbolAddress(&variable, variables["counter"]));
  ASSERT_OK(cudaHostRegister(registered.data(), registered.size(), 0));
  typed.Scale(variable, 0);
  typed.Scale(&registered[8], 0);
  EXPECT_THAT(Suspects(Surface()),
              ElementsAre(AllOf(testing::StartsWith("2  "), Not(HasSubstr("[")))));
}

TEST(Fault, AGraphsKernelsAreSuspectsAsTheyWereWhenItWasLaunched) {
  IN_OWN_PROCESS();
  const Typed typed;
  char* data = Allocate();
  cudaGraph_t graph = Capture([&](cudaStream_t stream) {
    typed.Packed(data, stream);
    typed.Scale(data, 1, stream);
  });
  cudaGraphExec_t executable = nullptr;
  ASSERT_OK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 5000; ++i) ASSERT_OK(cudaGraphLaunch(executable, nullptr));

  std::array<CUgraphNode, 2> nodes{};
  size_t count = nodes.size();
  CUDA_KERNEL_NODE_PARAMS node{};
  ASSERT_OK(cuGraphGetNodes(graph, nodes.data(), &count));
  ASSERT_OK(cuGraphKernelNodeGetParams(nodes[1], &node));
  *static_cast<char**>(node.kernelParams[0]) = nullptr;
  const cudaKernelNodeParams changed{
      const_cast<void*>(typed[kScale]), 2, 2, 0, node.kernelParams, nullptr};
  ASSERT_OK(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &changed));
  ASSERT_OK(cudaGraphLaunch(executable, NewStream()));
  ASSERT_OK(cudaGraphExecDestroy(executable));
  EXPECT_THAT(
      Suspects(Surface()),
      ElementsAre(
          "1  scale<<<2, 2, 0, stream 2>>>(float* null, long 1), kernel 2 of graph 1  [argument 1 "
          "is null]",
          "5,001  packed<<<1, 1, 0, stream 2>>>(char 7, Pair {16 bytes}), kernel 1 of graph 1",
          "5,000  scale<<<4, 32, 0, stream 0>>>(float* #1, long 1), kernel 2 of graph 1"));
}

TEST(Fault, WhatDoesNotFitOnAScreenIsCountedAndKeptInAFile) {
  const TemporaryFolder folder;
  IN_OWN_PROCESS("TMPDIR=" + folder / "");
  std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n";
  Words names;
  for (int i = 0; i < 40; ++i)
    ptx += ".entry " + names.emplace_back("k" + std::to_string(i)) + "() { ret; }\n";
  const Registered binary(PtxContainer(ptx), {.kernels = names});
  for (const std::string& name : names)
    ASSERT_OK(cudaLaunchKernel(binary[name], 1, 1, nullptr, 0, nullptr));
  const std::string report = Surface();
  EXPECT_LE(std::ranges::count(report, '\n'), 24);
  std::smatch file;
  ASSERT_TRUE(std::regex_search(
      report, file, std::regex("Left out: 24 launches of 24 more kernels. All are listed in (.*)")))
      << report;
  EXPECT_THAT(Suspects("\n" + ReadFile(file.str(1))),
              AllOf(testing::SizeIs(40), Contains("1  k0<<<1, 1, 0, stream 0>>>")));
}

TEST(Fault, ABlockingLaunchIsTheCulprit) {
  IN_OWN_PROCESS("CUDA_LAUNCH_BLOCKING=1");
  const Registered binary(Fixture("plain"));
  LaunchWithGrid(binary, 1);
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_ASSERT);
  const std::string report = StderrOf([&] { LaunchWithGrid(binary, 2); });
  EXPECT_THAT(report, HasSubstr("This launch caused it:"));
  EXPECT_THAT(Suspects(report), ElementsAre("1  probe<<<2, 1, 0, stream 0>>>"));
}

TEST(Fault, ABlockingLaunchIsNotBlamedForAnEarlierOne) {
  IN_OWN_PROCESS("CUDA_LAUNCH_BLOCKING=1");
  const Registered binary(Fixture("plain"));
  LaunchWithGrid(binary, 1);
  standin::SetHook([](std::string_view call) {
    return call.starts_with("cuCtx") || call == "cuGetProcAddress" ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_ASSERT;
  });
  EXPECT_THAT(StderrOf([&] { LaunchWithGrid(binary, 2); }), HasSubstr("none is a suspect."));
}

TEST(Fault, AnErrorThatTheHardwareContainedIsOne) {
  IN_OWN_PROCESS();
  FailOnce("cuCtxSynchronize", CUDA_ERROR_CONTAINED);
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorContained); }),
              HasSubstr("the GPU has faulted"));
}

TEST(Fault, ItCanBeReportedWhileOtherThreadsLaunchAndAllocate) {
  IN_OWN_PROCESS();
  const Typed typed;
  typed.Packed(nullptr);
  std::atomic<int> launched{0};
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& token) {
      for (cudaStream_t stream = NewStream(); !token.stop_requested(); ++launched) {
        char* data = Allocate();
        typed.Scale(data, 0, stream);
        EXPECT_OK(cudaStreamSynchronize(stream));
        EXPECT_OK(cudaFree(data));
      }
    });
  }
  standin::SetHook([](std::string_view call) {
    return call == "cuCtxSynchronize" ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
  });
  while (launched < 5000) std::this_thread::yield();
  EXPECT_THAT(Suspects(StderrOf([] { cudaDeviceSynchronize(); })),
              Contains("1  packed on stream 0"));
}

}  // namespace
}  // namespace mycudart::test
