// What the queue costs the calling thread, on the dry-run driver, so that it can be tuned without a
// GPU. MYCUDART_BATCH=0 gives the same calls without the queue.
#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "cpu/driver/control.h"
#include "mycudart/counters.h"

extern "C" void add(unsigned* state, unsigned step);  // A stub, from kernels.cu.

namespace {

template <int nanoseconds>
CUresult Take() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::nanoseconds(nanoseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
  return CUDA_SUCCESS;
}

// The calls that do work take as long as an H100's driver does, and leave the dry-run driver's one
// lock to the caller's questions.
void* LookUp(const char* function, int /*version*/, cuuint64_t /*flags*/, void* own) {
  const std::string_view name = function;
  CUresult (*stand_in)() = nullptr;
  if (name == "cuLaunchKernelEx") stand_in = Take<3600>;
  if (name == "cuMemcpyHtoDAsync" || name == "cuGraphLaunch") stand_in = Take<1500>;
  if (name == "cuEventRecord" || name == "cuGraphExecKernelNodeSetParams") stand_in = Take<200>;
  return stand_in != nullptr ? reinterpret_cast<void*>(stand_in) : own;
}

// Times bursts of `call`, and not the wait for the queue after each.
void InBursts(benchmark::State& state, const auto& call) {
  const auto length = static_cast<int>(state.range());
  int errors = 0;
  while (state.KeepRunningBatch(length)) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < length; ++i) errors |= call();
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    errors |= cudaDeviceSynchronize();
  }
  if (errors != 0) state.SkipWithError("a CUDA call failed");
}

void* DeviceMemory() {
  static void* memory = nullptr;
  if (memory == nullptr) cudaMalloc(&memory, 4096);
  return memory;
}

void Launch(benchmark::State& state) {
  void* memory = DeviceMemory();
  unsigned step = 0;
  std::array<void*, 2> arguments = {static_cast<void*>(&memory), &step};
  const auto before = mycudartGetCount(mycudartLaunchesHeld);
  InBursts(state, [&] {
    return cudaLaunchKernel(reinterpret_cast<void*>(&add), 1, 32, arguments.data(), 0, nullptr);
  });
  state.counters["queued"] = {static_cast<double>(mycudartGetCount(mycudartLaunchesHeld) - before),
                              benchmark::Counter::kAvgIterations};
}
BENCHMARK(Launch)->Arg(32)->Arg(512)->UseManualTime();

void Upload(benchmark::State& state) {
  const std::array<char, 256> bytes{};
  InBursts(state, [&] {
    return cudaMemcpyAsync(DeviceMemory(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  });
}
BENCHMARK(Upload)->Arg(32)->UseManualTime();

void RecordEvent(benchmark::State& state) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  InBursts(state, [&] { return cudaEventRecord(event); });
  cudaEventDestroy(event);
}
BENCHMARK(RecordEvent)->Arg(32)->UseManualTime();

}  // namespace

int main(int argc, char** argv) {
  setenv("MYCUDART_BATCH", "force", /*replace=*/0);
  mycudart::standin::SetLookUpHook(LookUp);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
