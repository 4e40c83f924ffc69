// What `mycudart run` and `mycudart trace` add to a program's launches and to its start. They
// affect a whole process, so the contenders are processes, which take turns on two CPUs.
// docs/performance.md has the figures.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <optional>

#include "base/text.h"
#include "bench/affinity.h"
#include "bench/rounds.h"
#include "bench/worker.h"
#include "bench/workload.h"

namespace mycudart::bench {
namespace {

using Command = std::vector<std::string>;

// About as many as fill the largest chunk of a recording.
constexpr int kTurnsInChunk = 110;

// Processes differ by themselves, so each contender gets several.
constexpr size_t kProcessesEach = 6;

// nvcc's default build, with NVIDIA's static runtime, and the same code for the shared one.
constexpr const char* kStatic = MYCUDART_BENCH_DIR "/worker-static";
constexpr const char* kShared = MYCUDART_BENCH_DIR "/worker-nvidia";

struct Contender {
  const char* name;
  const char* subcommand;  // Null for the program alone.
  const char* program;

  Command CommandFor(const std::string& recording) const {
    if (subcommand == nullptr) return {program, ""};
    if (std::string_view(subcommand) == "run") return {MYCUDART_COMMAND, "run", program, ""};
    return {MYCUDART_COMMAND, "trace", "-o", recording, program, ""};
  }
};

constexpr std::array kContenders = {
    Contender{"alone", nullptr, kStatic}, Contender{"run", "run", kStatic},
    Contender{"trace", "trace", kStatic}, Contender{"run_shared", "run", kShared},
    Contender{"trace_shared", "trace", kShared}};

void Launch(benchmark::State& state) try {
  const Affinity cpus(2);  // The second is for the helper that grows a recording.
  const auto folder =
      std::filesystem::temp_directory_path() / Concat("mycudart-benchmark-", getpid());
  std::filesystem::create_directory(folder);
  std::list<Worker> workers;
  std::vector<Player> players;
  for (size_t i = 0; i < kContenders.size() * kProcessesEach; ++i) {
    const Command command = kContenders[i % kContenders.size()].CommandFor(folder / Concat(i));
    players.emplace_back(
        [&worker = workers.emplace_back(command)] { return worker.Ask("warm-chevrons"); });
  }
  // Chunks start small, and double. This takes each recording past that.
  for (const Player& player : players) PlayRounds({player}, kTurnsInChunk);
  std::vector<Samples> by_contender(kContenders.size());
  while (state.KeepRunning()) {
    const std::vector<Samples> times = PlayRounds(players, 2 * kTurnsInChunk);
    for (size_t i = 0; i < times.size(); ++i)
      std::ranges::copy(times[i], std::back_inserter(by_contender[i % kContenders.size()]));
  }
  workers.clear();
  std::filesystem::remove_all(folder);
  state.counters["alone_ns"] = Median(by_contender[0]);
  for (size_t i = 1; i < kContenders.size(); ++i) {
    state.counters[Concat(kContenders[i].name, "/alone")] =
        Median(by_contender[i]) / Median(by_contender[0]);
  }
} catch (const std::exception& exception) {
  state.SkipWithError(Concat(exception.what(), ". The benchmark needs a GPU.").c_str());
}
BENCHMARK(Launch)->Iterations(1)->Unit(benchmark::kMillisecond);

// From exec to a kernel's result on the host.
void Start(benchmark::State& state) try {
  const auto player = [](const Contender& contender) {
    return [command = contender.CommandFor("")] {
      std::optional<Worker> worker;  // Its end is not timed.
      return TimeEach(1, [&](int) { return worker.emplace(command).Ask("first-result") < 0; });
    };
  };
  while (state.KeepRunning()) {
    const auto times = PlayRounds({player(kContenders[0]), player(kContenders[1])}, 21);
    state.counters["alone_ms"] = Median(times[0]) / 1e6;
    state.counters["run_ms"] = Median(times[1]) / 1e6;
  }
} catch (const std::exception& exception) {
  state.SkipWithError(Concat(exception.what(), ". The benchmark needs a GPU.").c_str());
}
BENCHMARK(Start)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace mycudart::bench

BENCHMARK_MAIN();
