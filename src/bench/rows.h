// What the benchmark measures.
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
  kBatched,  // Lasting processes take turns, and ours are under `mycudart run --batch`.
  kRun,      // The same under `mycudart run`.
  kFast,     // The same under `mycudart run --fast`.
  kDebug,    // The same under `mycudart debug`.
};

// What lasting processes run.
enum class Program : uint8_t {
  kLinked,     // workloads.cu, linked to the contender's runtime.
  kOnNvidias,  // The same, and both keep NVIDIA's runtime, as a default build of nvcc does.
  kPython,     // framework_worker.py.
};

// The rows of which the geometric mean is given.
inline constexpr const char* kRealPrograms = "fast: real programs";

struct Row {
  std::string group;
  std::string name;
  Method method;
  std::string workload;
  int rounds;
  size_t size = 64;
  int cpus = 0;  // All, if 0.
  Program program = Program::kLinked;
  const char* needs = nullptr;  // A library that the program may lack.
  bool busy_cpus = false;
};

// For a machine with that many CPUs.
std::vector<Row> AllRows(int cpus);

}  // namespace mycudart::bench
