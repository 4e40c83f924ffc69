// What the benchmark's harness shares with its workloads. benchmarks/workloads.cu is linked once to
// each runtime, as a plug-in and as a program; bare.cc has the same work for the driver.
#pragma once
#include <driver_types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace mycudart::bench {

// What all contenders in one process work on, so that none has the luckier stream.
struct Fixture {
  cudaStream_t InTurn(size_t step) const { return streams[step % streams.size()]; }

  cudaStream_t stream = nullptr;
  std::array<cudaStream_t, 8> streams{};  // One for each thread.
  cudaEvent_t event = nullptr;
  cudaGraphExec_t graph = nullptr;
  void* pinned = nullptr;
  void* pageable = nullptr;  // These two have `bytes` bytes.
  void* device = nullptr;
  size_t bytes = 0;
};

// A workload plays one turn, and returns what it measured: nanoseconds, as a rule.
inline constexpr double kFailed = -1;
struct Workload {
  std::string_view name;
  double (*play)(const Fixture& fixture);
};

inline const Workload* FindIn(std::span<const Workload> workloads, std::string_view name) {
  const auto found = std::ranges::find(workloads, name, &Workload::name);
  return found != workloads.end() ? &*found : nullptr;
}

// Few enough that the driver's queue never fills, and so the GPU never sets the pace.
inline constexpr int kQueued = 200;
inline constexpr int kQuick = 5000;

inline int CopiesInTurn(size_t bytes) {
  return static_cast<int>(std::clamp<size_t>((4 << 20) / bytes, 1, 20));
}

inline double Nanoseconds(const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// The time for each of `count` calls, which get their number and return an error code.
inline double TimeEach(int count, const auto& call) {
  int errors = 0;
  const double time = Nanoseconds([&] {
    for (int i = 0; i < count; ++i) errors |= static_cast<int>(call(i));
  });
  return errors == 0 ? time / count : kFailed;
}

// The same, with a thread for each of the fixture's streams, all at once. Each first calls
// `prepare`.
inline double TimeEachOnThreads(const Fixture& fixture, const auto& prepare, const auto& call) {
  const int count = static_cast<int>(fixture.streams.size());
  std::barrier together(count);
  std::atomic<bool> failed{false};
  double time = 0;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (cudaStream_t stream : fixture.streams) {
    threads.emplace_back([&, stream] {
      if (static_cast<int>(prepare()) != 0) failed = true;
      together.arrive_and_wait();
      const double mine = Nanoseconds([&] {
        if (TimeEach(kQueued, [&](int i) { return call(stream, i); }) < 0) failed = true;
        together.arrive_and_wait();
      });
      if (stream == fixture.streams.front()) time = mine;
    });
  }
  threads.clear();
  return failed ? kFailed : time / count / kQueued;
}

}  // namespace mycudart::bench

// What workloads.cu exports. Null for an unknown name.
extern "C" const mycudart::bench::Workload* FindWorkload(const char* name);
