#include "bench/rows.h"

#include <algorithm>

#include "base/text.h"

namespace mycudart::bench {
namespace {

using enum Method;

constexpr size_t kMiB = 1 << 20;

std::vector<Row> CallRows() {
  const auto launch = [](const char* name, const char* workload) {
    return Row{"calls", Concat(name, ", above the driver"), kAddedToCalls, workload, 3001};
  };
  const auto call = [](const char* name, const char* workload, int rounds = 301) {
    return Row{"calls", name, kCalls, workload, rounds};
  };
  return {launch("<<<>>> on stream 0", "chevrons-default"),
          launch("<<<>>> on a stream", "chevrons"),
          launch("<<<>>> on 8 streams", "chevrons-in-turn"),
          launch("cudaLaunchKernel", "launch"),
          call("Launches from 8 threads", "threads", 1001),
          call("cudaGetLastError", "last-error"),
          call("cudaGetDevice", "get-device"),
          call("cudaSetDevice, the same one", "set-device"),
          call("cudaStreamIsCapturing", "is-capturing"),
          call("cudaFuncSetAttribute", "set-attribute"),
          call("Occupancy", "occupancy"),
          call("cudaEventRecord", "event-record"),
          call("cudaEventQuery", "event-query"),
          call("cudaMemcpyAsync, 64 B", "small-copy"),
          call("cudaMemsetAsync, 64 B", "memset"),
          call("cudaMalloc and cudaFree", "malloc"),
          call("cudaGraphLaunch", "graph")};
}

void AddCopyRows(std::vector<Row>& rows, const std::string& way, int cpus) {
  const auto name = [&](size_t bytes) { return Concat(DescribeSize(bytes), " ", way, " device"); };
  const std::string workload = way + "-device";
  for (const size_t bytes :
       {size_t{1}, size_t{64} << 10, kMiB, 8 * kMiB, 32 * kMiB, 256 * kMiB, 4096 * kMiB}) {
    const int rounds = static_cast<int>(std::clamp<size_t>(4096 * kMiB / bytes, 2, 100)) + 1;
    rows.push_back({"copies", name(bytes), kCopies, workload, rounds, bytes});
  }
  for (const int some : {1, 2, 4, 8}) {
    for (const size_t bytes : {8 * kMiB, 256 * kMiB}) {
      if (some >= cpus) continue;
      rows.push_back({"copies", Concat(name(bytes), ", ", some, some == 1 ? " CPU" : " CPUs"),
                      kCopies, workload, bytes == 8 * kMiB ? 101 : 9, bytes, some});
    }
  }
  for (const size_t bytes : {32 * kMiB, 256 * kMiB})
    rows.push_back({"first copy", name(bytes), kOnce, "only-" + workload, 7, bytes});
}

// Rows with the same processes are neighbours, so that those can stay.
std::vector<Row> FastRows() {
  const auto python = [](const char* group, const char* name, const char* workload,
                         const char* needs) {
    return Row{group, name, kFast, workload, 20, 0, 0, Program::kPython, needs};
  };
  const auto loop = [](const char* group, const char* name, const char* workload,
                       const char* needs = nullptr) {
    return Row{group, name, kFast, workload, 40, 0, 0, Program::kOnNvidias, needs};
  };
  const auto on_busy_cpus = [](Row row) {
    row.busy_cpus = true;
    return row;
  };
  constexpr const char* kLoops = "fast: loops";
  constexpr const char* kHard = "fast: little to gain";
  constexpr const char* kMemory = "fast: memory";
  Row pinning = loop(kMemory, "Pinning and freeing 1 GiB", "pinning");
  pinning.rounds = 10;
  Row one_cpu = loop(kHard, "Short kernels, one CPU", "dependent-loop");
  one_cpu.cpus = 1;
  return {python(kRealPrograms, "GPT-2 generation", "gpt2", "transformers"),
          python(kRealPrograms, "Llama generation", "llama", "transformers"),
          python(kRealPrograms, "BERT", "bert", "transformers"),
          python(kRealPrograms, "ResNet-50", "resnet", "transformers"),
          python(kRealPrograms, "A small transformer's training step", "training", "torch"),
          python(kRealPrograms, "Elementwise PyTorch", "elementwise", "torch"),
          python(kRealPrograms, "A CuPy stencil", "stencil", "cupy"),
          python(kRealPrograms, "Eager JAX", "eager_jax", "jax"),
          python(kHard, "PyTorch, bound by the GPU", "gpu_bound", "torch"),
          python(kHard, "PyTorch, synchronising after each", "synchronised", "torch"),
          python(kHard, "torch.compile with graphs", "compiled", "torch"),
          on_busy_cpus(python(kHard, "Elementwise PyTorch, all CPUs busy", "elementwise", "torch")),
          loop(kHard, "Short kernels, synchronising after each", "synchronised-loop"),
          loop(kHard, "Short kernels that never repeat", "random-loop"),
          loop(kHard, "Short kernels from 8 threads", "threads-loop"),
          on_busy_cpus(loop(kHard, "Short kernels, all CPUs busy", "dependent-loop")),
          one_cpu,
          loop(kMemory, "A loop with temporaries of 3 and 4 MiB", "temporaries"),
          loop(kMemory, "Round trips of 4 MiB", "round-trips"),
          pinning,
          loop(kLoops, "Short dependent kernels", "dependent-loop"),
          loop(kLoops, "The same with cuBLAS between", "cublas-loop", "cublas"),
          {kLoops, "What a <<<>>> costs its thread", kFast, "bursts", 40}};
}

}  // namespace

std::vector<Row> AllRows(int cpus) {
  std::vector<Row> rows = CallRows();
  AddCopyRows(rows, "to", cpus);
  AddCopyRows(rows, "from", cpus);
  std::ranges::stable_partition(rows, [](const Row& row) { return row.method != kOnce; });
  rows.insert(
      rows.end(),
      {{"first copy", "128 MiB into fresh memory", kOnce, "fresh-download", 7, 128 * kMiB},
       {"batching", "Empty kernels", kBatched, "empty-loop", 31},
       {"batching", "Three dependent kernels", kBatched, "dependent-loop", 31},
       {"batching", "Nothing repeats", kBatched, "random-loop", 31},
       {"batching", "A synchronisation after each", kBatched, "synchronised-loop", 31},
       {"start", "First result, 1 fat binary", kStartTime, "first-result", 21, 1},
       {"start", "First result, 1,000 fat binaries", kStartTime, "first-result", 11, 1000},
       {"start", "Peak memory, 1 fat binary", kPeakMemory, "first-result", 5, 1},
       {"start", "Peak memory, 1,000 fat binaries", kPeakMemory, "first-result", 3, 1000},
       {"PyTorch", "First training step", kRun, "first-step", 9, 0, 0, Program::kPython, "torch"},
       {"PyTorch", "Steady training step", kRun, "training", 60, 0, 0, Program::kPython, "torch"},
       {"debug", "A training step under debug", kDebug, "training", 30, 0, 0, Program::kPython,
        "torch"},
       {"debug", "GPT-2 generation under debug", kDebug, "gpt2", 15, 0, 0, Program::kPython,
        "transformers"},
       {"debug", "Elementwise PyTorch under debug", kDebug, "elementwise", 30, 0, 0,
        Program::kPython, "torch"}});
  const std::vector<Row> fast = FastRows();
  rows.insert(rows.begin(), fast.begin(), fast.end());
  return rows;
}

}  // namespace mycudart::bench
