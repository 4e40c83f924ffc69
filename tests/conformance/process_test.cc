// Forks, sharing between processes, and threads.
#include <sys/socket.h>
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

TEST_F(Process, AnotherWritesOurMemoryAndRecordsOurEvent) {
  SKIP_ON_CPU("memory that processes share");
  IN_OWN_PROCESS();
  struct Handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
  } handles{};
  int channel[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel), 0);
  const pid_t child = fork();  // Before either side has started the driver.
  close(channel[child == 0 ? 0 : 1]);
  if (child == 0) {
    void* memory = nullptr;
    cudaEvent_t event = nullptr;
    EXPECT_EQ(read(channel[1], &handles, sizeof handles), sizeof handles);
    EXPECT_OK(cudaIpcOpenMemHandle(&memory, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    EXPECT_OK(cudaIpcOpenEventHandle(&event, handles.event));
    LaunchStore(static_cast<int*>(memory), 77);
    EXPECT_OK(cudaEventRecord(event));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaIpcCloseMemHandle(memory));
    std::exit(HasFailure() ? 1 : 0);
  }
  const Buffer shared;
  const Event event(cudaEventInterprocess | cudaEventDisableTiming);
  ASSERT_OK(cudaIpcGetMemHandle(&handles.memory, shared.get()));
  ASSERT_OK(cudaIpcGetEventHandle(&handles.event, event));
  ASSERT_EQ(write(channel[0], &handles, sizeof handles), sizeof handles);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(cudaEventSynchronize(event));
  EXPECT_EQ(shared.Value(), 77);

  void* memory = nullptr;
  const Event local;
  EXPECT_AS_NVIDIA(cudaIpcOpenMemHandle, &memory, handles.memory, cudaIpcMemLazyEnablePeerAccess);
  EXPECT_AS_NVIDIA(cudaIpcOpenMemHandle, &memory, handles.memory, 8);
  EXPECT_AS_NVIDIA(cudaIpcGetMemHandle, &handles.memory, &status);
  EXPECT_AS_NVIDIA(cudaIpcGetEventHandle, &handles.event, local);
  EXPECT_AS_NVIDIA(cudaIpcCloseMemHandle, nullptr);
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

}  // namespace
}  // namespace mycudart::test
