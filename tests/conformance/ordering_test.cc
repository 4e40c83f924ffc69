// What programs rely on when they launch the same kernels again and again, which is when our queue
// takes them. It runs under the queue in the suites conformance_fast and conformance_nvidia_fast.
#include <atomic>

#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Repeated = OnGpu;

int* MappedInt(int value) {
  int* word = nullptr;
  EXPECT_OK(cudaMallocHost(&word, sizeof *word));
  *word = value;
  return word;
}

void AddOften(int* counter, cudaStream_t stream, int times) {
  for (int i = 0; i < times; ++i) ASSERT_OK(Launch(Config(1, 1, 0, stream), Add, counter, 1));
}

TEST_F(Repeated, AHostThatPollsMemorySeesTheLastLaunch) {
  int* counter = MappedInt(0);
  AddOften(counter, nullptr, 1007);
  for (int i = 0; i < 10'000 && std::atomic_ref(*counter) != 1007; ++i) usleep(1000);
  EXPECT_EQ(std::atomic_ref(*counter), 1007);
}

TEST_F(Repeated, AnotherThreadsLaunchReleasesAStreamThatIsFull) {
  const Stream full;
  const Stream other;
  const Buffer words(2);
  int* flag = words.get();
  LaunchStore(flag, 1, other);
  ASSERT_OK(cudaDeviceSynchronize() ?: Launch(Config(1, 1, 0, full), AwaitRelease, flag));
  AddOften(flag + 1, full, 200);
  ASSERT_OK(cudaDeviceSynchronize() ?: cudaMemset(flag, 0, 8) ?: cudaDeviceSynchronize());

  ASSERT_OK(Launch(Config(1, 1, 0, full), AwaitRelease, flag));
  std::jthread releaser([&] {
    usleep(300'000);
    const auto start = std::chrono::steady_clock::now();
    LaunchStore(flag, 1, other);
    EXPECT_OK(cudaStreamSynchronize(other));
    EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(2));
  });
  AddOften(flag + 1, full, 80'000);
  releaser.join();
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_THAT(words.Values(), ElementsAre(1, 80'000));
}

TEST_F(Repeated, AnEventIsNotDoneBeforeItsWork) {
  const Stream stream;
  int* counter = MappedInt(0);
  for (int round = 1; round <= 30; ++round) {
    const Event event(cudaEventDisableTiming);
    AddOften(counter, stream, 70);
    ASSERT_OK(cudaEventRecord(event, stream));
    OnNewThread([&] {
      while (cudaEventQuery(event) == cudaErrorNotReady) {
      }
      EXPECT_EQ(*counter, round * 70);
    });
  }
}

TEST_F(Repeated, AStreamJoinsACaptureThroughAnEventThatWasInUse) {
  const Stream first;
  const Stream second;
  const Buffer counter(1);
  const Event event(cudaEventDisableTiming);
  const auto fork_and_join = [&] {
    AddOften(counter.get(), first, 20);
    EXPECT_OK(cudaEventRecord(event, first) ?: cudaStreamWaitEvent(second, event));
    AddOften(counter.get(), second, 20);
    EXPECT_OK(cudaEventRecord(event, second) ?: cudaStreamWaitEvent(first, event));
  };
  fork_and_join();
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  ASSERT_OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  fork_and_join();
  ASSERT_OK(cudaStreamEndCapture(first, &graph));
  size_t nodes = 0;
  ASSERT_OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 40);
  EXPECT_NE(cudaStreamWaitEvent(second, event), cudaSuccess);
  cudaGetLastError();
  fork_and_join();
  ASSERT_OK(cudaStreamSynchronize(first));
  EXPECT_THAT(counter.Values(), ElementsAre(80));
}

TEST_F(Repeated, ACallbacksLaunchIsRefused) {
  static const auto& counter = *new Buffer(1);
  static cudaError_t result = cudaSuccess;
  AddOften(counter.get(), nullptr, 100);
  ASSERT_OK(cudaLaunchHostFunc(
      nullptr, [](void*) { result = Launch(Config(), Add, counter.get(), 1); }, nullptr));
  AddOften(counter.get(), nullptr, 3000);
  EXPECT_THAT(counter.Values(), ElementsAre(3100));
  EXPECT_EQ(result, cudaErrorNotPermitted);
}

TEST_F(Repeated, LaunchesAndThePrimaryContextsStateFollowAReset) {
  IN_OWN_PROCESS();
  for (int round = 0; round < 2; ++round) {
    int* counter = MappedInt(0);
    AddOften(counter, nullptr, 500);
    ASSERT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*counter, 500);
    unsigned flags = 0;
    std::array<int, 2> active{};
    ASSERT_OK(CU(cuDevicePrimaryCtxGetState)(0, &flags, &active.front()));
    AddOften(counter, nullptr, 500);
    ASSERT_OK(cudaDeviceReset());
    ASSERT_OK(CU(cuDevicePrimaryCtxGetState)(0, &flags, &active.back()));
    EXPECT_THAT(active, ElementsAre(1, 0));
  }
}

TEST_F(Repeated, ALaunchFailsAtItsOwnCallOnceAFaultIsKnown) {
  IN_OWN_PROCESS();
  const Buffer counter(1);
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  AddOften(counter.get(), stream, 100);
  ASSERT_OK(Launch(Config(1, 1, 0, stream), Fault));
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorIllegalAddress);
  EXPECT_EQ(Launch(Config(1, 1, 0, stream), Add, counter.get(), 1), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaMemsetAsync(counter.get(), 0, 4, stream), cudaErrorIllegalAddress);
}

}  // namespace
}  // namespace mycudart::test
