// What recording adds to a launch through our runtime. Tracing and CUPTI affect a whole process, so
// the contenders are processes, which take turns on one CPU. docs/performance.md has the figures.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <numeric>

#include "base/text.h"
#include "bench/affinity.h"
#include "bench/rounds.h"
#include "bench/worker.h"

namespace mycudart::bench {
namespace {

// A new chunk of the recording is paid for in one round of many, which a median would not count.
// So a sample is the mean of about a chunk's rounds.
constexpr int kRoundsInSample = 110;
constexpr int kSamples = 2;

// Processes differ by themselves, so each setting gets several.
constexpr size_t kProcessesEach = 16;

// A trace starts CUPTI only if something could bypass our runtime, as a library with dlopen could.
const std::vector<std::vector<std::string>> kSettings = {
    {"MYCUDART_TRACE=0"},
    {"MYCUDART_TRACE=1"},
    {"MYCUDART_TRACE=1", "LD_PRELOAD=" MYCUDART_BENCH_DIR "/plugin-nvidia.so"}};

Samples MeansOfBlocks(const Samples& times) {
  Samples means;
  for (auto block = times.begin(); block != times.end(); block += kRoundsInSample)
    means.push_back(std::accumulate(block, block + kRoundsInSample, 0.0) / kRoundsInSample);
  return means;
}

void Recording(benchmark::State& state) try {
  const Affinity one_cpu(1);
  const auto folder =
      std::filesystem::temp_directory_path() / Concat("mycudart-benchmark-", getpid());
  std::filesystem::create_directory(folder);
  std::list<Worker> workers;
  std::vector<Player> players;
  for (size_t i = 0; i < kSettings.size() * kProcessesEach; ++i) {
    std::vector<std::string> command = {"env",
                                        Concat("MYCUDART_TRACE_OUTPUT=", folder.native(), "/", i)};
    std::ranges::copy(kSettings[i % kSettings.size()], std::back_inserter(command));
    command.insert(command.end(), {MYCUDART_BENCH_DIR "/worker-ours", ""});
    players.emplace_back(
        [&worker = workers.emplace_back(command)] { return worker.Ask("warm-chevrons"); });
  }
  std::vector<Samples> by_setting(kSettings.size());
  while (state.KeepRunning()) {
    const std::vector<Samples> times = PlayRounds(players, kRoundsInSample * kSamples);
    for (size_t i = 0; i < times.size(); ++i)
      std::ranges::copy(MeansOfBlocks(times[i]),
                        std::back_inserter(by_setting[i % kSettings.size()]));
  }
  workers.clear();
  std::filesystem::remove_all(folder);
  state.counters["off_ns"] = Median(by_setting[0]);
  state.counters["recording/off"] = Median(by_setting[1]) / Median(by_setting[0]);
  state.counters["with_cupti/off"] = Median(by_setting[2]) / Median(by_setting[0]);
} catch (const std::exception& exception) {
  state.SkipWithError(Concat(exception.what(), ". The benchmark needs a GPU.").c_str());
}
BENCHMARK(Recording)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace mycudart::bench

BENCHMARK_MAIN();
