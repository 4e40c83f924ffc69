// The host's cost of a launch: through our runtime, through NVIDIA's, and as a bare
// cuLaunchKernelEx. docs/performance.md has the method and the figures.
#include <array>

#include "driver/functions.h"
#include "rounds.h"

namespace {

namespace driver = mycudart::driver;

constexpr int kRounds = 1000;

void LaunchBare(CUfunction function, CUstream stream, int count) {
  float* pointer = nullptr;
  for (int i = 0; i < count; ++i) {
    void* arguments[] = {static_cast<void*>(&pointer), static_cast<void*>(&pointer), &count, &i};
    const CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, stream, nullptr, 0};
    driver::cuLaunchKernelEx(&config, function, arguments, nullptr).IgnoreError();
  }
}

void Compare(benchmark::State& state, const Contender* ours, const Contender* nvidia,
             void (*Contender::*launch)(cudaStream_t, int), CUstream stream) {
  CUfunction function = nvidia->function();
  const std::array<std::function<void()>, 3> turns = {
      [=] { (ours->*launch)(stream, kLaunchesInRound); },
      [=] { (nvidia->*launch)(stream, kLaunchesInRound); },
      [=] { LaunchBare(function, stream, kLaunchesInRound); }};
  bool failed = false;
  const auto times = PlayRounds(state, turns.size(), [&](size_t i) {
    failed |= !driver::cuStreamSynchronize(stream).ok();
    return NanosecondsPerLaunch(turns[i]);
  });
  if (failed || ours->last_error() != cudaSuccess || nvidia->last_error() != cudaSuccess) {
    state.SkipWithError("A launch failed.");
    return;
  }
  state.counters["ours_ns"] = Median(times[0]);
  state.counters["nvidia_ns"] = Median(times[1]);
  state.counters["driver_ns"] = Median(times[2]);
  state.counters["ours/nvidia"] = Median(times[0]) / Median(times[1]);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Contender* ours = LoadContender("contender_ours.so");
  const Contender* nvidia = LoadContender("contender_nvidia.so");
  if (ours == nullptr || nvidia == nullptr) return 1;
  std::string why = "NVIDIA's runtime cannot load the kernel";
  CUstream stream = nullptr;
  if (!driver::Load(&why).ok() || nvidia->function() == nullptr ||
      !driver::cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING).ok()) {
    std::fprintf(stderr, "The benchmark needs a GPU: %s.\n", why.c_str());
    return 1;
  }

  const auto add = [=](const char* name, auto launch, CUstream queue) {
    benchmark::RegisterBenchmark(name, Compare, ours, nvidia, launch, queue)
        ->Iterations(kRounds)
        ->Unit(benchmark::kMillisecond);
  };
  add("<<<>>>/default_stream", &Contender::chevrons, nullptr);
  add("<<<>>>/own_stream", &Contender::chevrons, stream);
  add("cudaLaunchKernel/own_stream", &Contender::launch_kernel, stream);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
