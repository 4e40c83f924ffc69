// The host's cost of a launch: through our runtime, through NVIDIA's, and as a bare
// cuLaunchKernelEx. docs/performance.md has the method and the figures.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <random>

#include "contender.h"
#include "driver/functions.h"

namespace {

namespace driver = mycudart::driver;

// Few enough that the driver's queue never fills, and so the GPU never sets the pace.
constexpr int kLaunchesInRound = 200;
constexpr int kRounds = 1000;

const Contender* Load(const char* file) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(file);
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return nullptr;
  }
  return reinterpret_cast<decltype(&GetContender)>(dlsym(plugin, "GetContender"))();
}

void LaunchBare(CUfunction function, CUstream stream, int count) {
  float* pointer = nullptr;
  for (int i = 0; i < count; ++i) {
    void* arguments[] = {static_cast<void*>(&pointer), static_cast<void*>(&pointer), &count, &i};
    const CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, stream, nullptr, 0};
    driver::cuLaunchKernelEx(&config, function, arguments, nullptr).IgnoreError();
  }
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each iteration is a round, in which all three take a turn in a random order.
void Compare(benchmark::State& state, const Contender* ours, const Contender* nvidia,
             void (*Contender::*launch)(cudaStream_t, int), CUstream stream) {
  CUfunction function = nvidia->function();
  const std::array<std::function<void()>, 3> turns = {
      [=] { (ours->*launch)(stream, kLaunchesInRound); },
      [=] { (nvidia->*launch)(stream, kLaunchesInRound); },
      [=] { LaunchBare(function, stream, kLaunchesInRound); }};
  for (const auto& warm_up : turns) warm_up();

  std::array<std::vector<double>, 3> times;
  std::array order = {0, 1, 2};
  std::mt19937 random(1);
  bool failed = false;
  while (state.KeepRunning()) {
    std::ranges::shuffle(order, random);
    for (const int i : order) {
      failed |= !driver::cuStreamSynchronize(stream).ok();
      const auto start = std::chrono::steady_clock::now();
      turns[i]();
      const std::chrono::duration<double, std::nano> time =
          std::chrono::steady_clock::now() - start;
      times[i].push_back(time.count() / kLaunchesInRound);
    }
  }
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
  const Contender* ours = Load("contender_ours.so");
  const Contender* nvidia = Load("contender_nvidia.so");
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
