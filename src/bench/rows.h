// What the benchmark measures, and what it hopes to see.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace mycudart::bench {

enum class Method : uint8_t {
  kCalls,         // In one process, which has both runtimes.
  kAddedToCalls,  // The same, but the ratio is of what each adds to the driver's time.
  kCopies,        // The same, once our runtime has pinned its buffers.
  kOnce,          // Each turn is a new process.
  kStartTime,     // The same, timed from before it starts. `size` is the number of fat binaries.
  kPeakMemory,
  kBatched,  // Processes take turns, and ours has MYCUDART_BATCH=1.
  kPyTorch,  // Processes take turns, and ours is under `mycudart run`.
};

struct Row {
  std::string group;
  std::string name;
  Method method;
  std::string workload;
  double target;  // The most that ours may take, as a part of what NVIDIA's does.
  int rounds;
  size_t size = 64;
  int cpus = 0;  // All, if 0.
};

// For a machine with that many CPUs.
std::vector<Row> AllRows(int cpus);

}  // namespace mycudart::bench
