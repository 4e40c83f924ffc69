// What recording adds to a launch through our runtime. Tracing and CUPTI affect a whole process, so
// the contenders are processes, which take turns on two CPUs. docs/performance.md has the figures.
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

// About as many as fill the largest chunk of a recording.
constexpr int kTurnsInChunk = 110;

// Processes differ by themselves, so each setting gets several.
constexpr size_t kProcessesEach = 8;

// A trace starts CUPTI only if something could bypass our runtime, as a library with dlopen could.
const std::vector<std::vector<std::string>> kSettings = {
    {"MYCUDART_TRACE=0"},
    {"MYCUDART_TRACE=1"},
    {"MYCUDART_TRACE=1", "LD_PRELOAD=" MYCUDART_BENCH_DIR "/plugin-nvidia.so"}};

double Mean(const Samples& times) {
  return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
}

void Recording(benchmark::State& state) try {
  const Affinity cpus(2);  // The second is for the helper that grows a recording.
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
  // Chunks start small, and double. This takes each recording past that.
  for (const Player& player : players) PlayRounds({player}, kTurnsInChunk);
  std::vector<Samples> by_setting(kSettings.size());
  while (state.KeepRunning()) {
    const std::vector<Samples> times = PlayRounds(players, 3 * kTurnsInChunk);
    for (size_t i = 0; i < times.size(); ++i)
      std::ranges::copy(times[i], std::back_inserter(by_setting[i % kSettings.size()]));
  }
  workers.clear();
  std::filesystem::remove_all(folder);
  state.counters["off_ns"] = Median(by_setting[0]);
  state.counters["recording/off"] = Median(by_setting[1]) / Median(by_setting[0]);
  state.counters["with_cupti/off"] = Median(by_setting[2]) / Median(by_setting[0]);
  // These count rare delays too, the host's among them.
  state.counters["mean:recording/off"] = Mean(by_setting[1]) / Mean(by_setting[0]);
  state.counters["mean:with_cupti/off"] = Mean(by_setting[2]) / Mean(by_setting[0]);
} catch (const std::exception& exception) {
  state.SkipWithError(Concat(exception.what(), ". The benchmark needs a GPU.").c_str());
}
BENCHMARK(Recording)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace mycudart::bench

BENCHMARK_MAIN();
