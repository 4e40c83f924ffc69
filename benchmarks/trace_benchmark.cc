// What recording adds to a launch through our runtime. Tracing and CUPTI affect a whole process, so
// the contenders are processes, which take turns on one CPU. docs/performance.md has the figures.
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "driver/functions.h"
#include "rounds.h"

namespace {

constexpr int kRounds = 300;

// Processes differ by themselves, so each setting gets several.
constexpr size_t kProcessesEach = 4;
constexpr std::array kSettings = {"0", "1", "no-cupti"};

// Plays a turn for each byte that it reads, and answers with the time, or with -1 after an error.
int Work(int channel, const char* setting, const std::filesystem::path& recording) {
  setenv("MYCUDART_TRACE", setting, 1);
  setenv("MYCUDART_TRACE_OUTPUT", recording.c_str(), 1);
  const Contender* ours = LoadContender("contender_ours.so");
  std::string why;
  if (ours == nullptr || !mycudart::driver::Load(&why).ok()) return 1;
  for (char turn = 0; read(channel, &turn, 1) == 1;) {
    ours->chevrons(nullptr, 20);  // Brings the process back into the caches.
    mycudart::driver::cuCtxSynchronize().IgnoreError();
    double time = NanosecondsPerLaunch([=] { ours->chevrons(nullptr, kLaunchesInRound); });
    if (!mycudart::driver::cuCtxSynchronize().ok() || ours->last_error() != cudaSuccess) time = -1;
    if (write(channel, &time, sizeof time) != sizeof time) break;
  }
  std::filesystem::remove(recording);
  return 0;
}

std::vector<int> StartWorkers() {
  std::vector<int> channels;
  for (size_t i = 0; i < kSettings.size() * kProcessesEach; ++i) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
    channels.push_back(ends[0]);
    if (fork() == 0) {
      for (const int channel : channels) close(channel);
      const std::string name = "mycudart-benchmark-" + std::to_string(getpid()) + ".trace";
      _exit(Work(ends[1], kSettings[i % kSettings.size()],
                 std::filesystem::temp_directory_path() / name));
    }
    close(ends[1]);
  }
  return channels;
}

void Recording(benchmark::State& state) {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  const std::vector<int> channels = StartWorkers();
  bool failed = false;
  const auto times = PlayRounds(state, channels.size(), [&](size_t i) {
    double time = -1;
    failed |= send(channels[i], "", 1, MSG_NOSIGNAL) != 1 ||
              read(channels[i], &time, sizeof time) != sizeof time || time < 0;
    return time;
  });
  for (const int channel : channels) close(channel);
  while (wait(nullptr) > 0) {
  }
  if (failed) return state.SkipWithError("A launch failed. The benchmark needs a GPU.");

  // A new chunk of the recording is paid for in one round of many, which a median would not count.
  // So a sample is the mean of 30 rounds, which is about a chunk.
  std::array<std::vector<double>, kSettings.size()> samples;
  for (size_t i = 0; i < times.size(); ++i) {
    for (auto block = times[i].begin(); times[i].end() - block >= 30; block += 30) {
      samples[i % kSettings.size()].push_back(std::accumulate(block, block + 30, 0.0) / 30);
    }
  }
  state.counters["off_ns"] = Median(samples[0]);
  state.counters["recording/off"] = Median(samples[1]) / Median(samples[0]);
  state.counters["no_cupti/off"] = Median(samples[2]) / Median(samples[0]);
}
BENCHMARK(Recording)->Iterations(kRounds)->Unit(benchmark::kMillisecond);

}  // namespace

BENCHMARK_MAIN();
