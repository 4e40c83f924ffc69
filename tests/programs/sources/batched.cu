// Usage: batched SCENARIO [SEED]. Prints the result, and how many launches were held and replayed.
// It has no use for the driver or for dlopen, so the queue stays on without the shim.
#include <mycudart/batch.h>
#include <mycudart/counters.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "random_program.h"

namespace {

constexpr int kSteps = 1000;

__global__ void Count(int* counter) { atomicAdd(counter, 1); }
__global__ void __cluster_dims__(2) CountInClusters(int* counter) { atomicAdd(counter, 1); }
__global__ void Print(int step) {
  if (step == kSteps - 1) printf("printed ");
}

__device__ __noinline__ int Depth(int left) {
  volatile int frame[32];
  frame[left % 32] = 1;
  return left == 0 ? 0 : Depth(left - 1) + frame[left % 32];
}
__global__ void AddDepth(int* counter, int depth) { *counter += Depth(depth); }

int* MappedCounter() {
  int* counter = nullptr;
  cudaMallocHost(&counter, sizeof *counter);
  *counter = 0;
  return counter;
}

// The host makes no call while it waits.
uint64_t Poll(int* counter) {
  for (int step = 0; step < kSteps; ++step) Count<<<1, 1>>>(counter);
  const time_t start = time(nullptr);
  while (*static_cast<volatile int*>(counter) != kSteps && time(nullptr) < start + 20) {
  }
  return *counter;
}

// The stack that these launches need is raised between them.
uint64_t Recurse(int* counter) {
  for (const int depth : {2, 50}) {
    for (int step = 0; step < kSteps; ++step) AddDepth<<<1, 1>>>(counter, depth);
    cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10);
  }
  return cudaDeviceSynchronize() ?: *counter;
}

uint64_t Play(std::string_view scenario, unsigned seed) {
  if (scenario == "random") return RunRandomProgram(seed);
  if (scenario == "shared") {
    const uint64_t digest = RunOnSharedStreams(seed);
    if (mycudartGetCount != nullptr)
      std::fprintf(stderr, "%llu staged\n", mycudartGetCount(mycudartCopiesStaged));
    return digest;
  }
  int* counter = MappedCounter();
  if (scenario == "recurse") return Recurse(counter);
  if (scenario == "poll") return Poll(counter);
  if (scenario == "scope") {
    const mycudart::BatchScope scope(nullptr);
    for (int step = 0; step < kSteps; ++step) Count<<<1, 1>>>(counter);
  }
  for (int step = 0; step < kSteps; ++step) {
    if (scenario == "loop" || scenario == "exit") Count<<<1, 1>>>(counter);
    if (scenario == "print") Print<<<1, 1>>>(step);
    const int blocks = step == kSteps - 1 ? 3 : 2;
    if (scenario == "clusters") CountInClusters<<<blocks, 1>>>(counter);
  }
  if (scenario == "exit") std::exit(0);
  if (const cudaError_t error = cudaGetLastError()) std::printf("%s ", cudaGetErrorName(error));
  cudaDeviceSynchronize();
  return *counter;
}

}  // namespace

int main(int argc, char** argv) {
  std::printf("%lu\n", Play(argv[1], argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0));
  if (mycudartGetCount != nullptr)
    std::printf("%llu %llu\n", mycudartGetCount(mycudartLaunchesHeld),
                mycudartGetCount(mycudartLaunchesReplayed));
  return 0;
}
