// What the tests of the queue share.
#pragma once
#include <atomic>
#include <thread>

#include "base/text.h"
#include "dryrun/dryrun_test.h"
#include "mycudart/counters.h"

// These tests call the driver, and so have to force it. The worker holds up to 59 launches until
// someone waits for them, so time plays no part.
#define QUEUEING(...) \
  IN_OWN_PROCESS("MYCUDART_BATCH=force", "MYCUDART_BATCH_WAIT_US=60000000", __VA_ARGS__)

namespace mycudart::test {

inline uint64_t Queued() { return mycudartGetCount(mycudartLaunchesHeld); }
inline uint64_t Replayed() { return mycudartGetCount(mycudartLaunchesReplayed); }

inline bool Eventually(const std::function<bool()>& condition) {
  for (int i = 0; i < 30'000 && !condition(); ++i) usleep(1000);
  return condition();
}

// Launches kernels whose one argument counts the launches.
class Program {
 public:
  Program() { standin::TakeLaunches(); }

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
    for (const standin::Launch& launch : standin::TakeLaunches())
      submitted_.push_back(Text(launch));
    return submitted_;
  }
  size_t Held() { return expected.size() - Submitted().size(); }

  const Registered binary{Fixture("plain"), {.kernels = {"probe", "other"}}};
  Words expected;

 private:
  static std::string Text(const standin::Launch& launch) {
    return Concat(reinterpret_cast<uintptr_t>(launch.stream), " ", launch.kernel, " ", launch.grid,
                  " ", launch.arguments);
  }
  Words submitted_;
};

// Stops the worker in its next driver call, as a full stream would.
class BlockedWorker {
 public:
  BlockedWorker() {
    standin::SetHook([state = state_](std::string_view /*function*/) {
      std::array<char, 16> name{};
      pthread_getname_np(pthread_self(), name.data(), name.size());
      while (name.data() == std::string_view("mycudart-queue") && !*state) usleep(100);
      return CUDA_SUCCESS;
    });
  }
  ~BlockedWorker() { Release(); }
  void Release() const { *state_ = true; }

 private:
  std::shared_ptr<std::atomic<bool>> state_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace mycudart::test
