// What one reading of a recording tells of a process. The rest needs its warm-up known, and
// another.
#pragma once
#include <map>
#include <unordered_map>

#include "cli/report/durations.h"
#include "cli/report/memory_usage.h"
#include "cli/report/warm_up.h"

namespace mycudart::cli {

struct FirstPass {
  struct Copies {
    Durations durations;
    uint64_t bytes = 0;
  };

  // Needs all events of the process, in order.
  void Add(const trace::Event& event, const trace::View& view);

  trace::ProcessModel model;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t lateness = 0;  // See GpuOrder.
  bool has_gpu_work = false;
  bool has_ranges = false;
  bool is_window = false;
  bool calls_profiler = false;
  WarmUp warm_up;
  MemoryUsage memory;

  // By the id of a kernel, or the handle of a graph.
  std::unordered_map<uint64_t, Durations> kernels;
  std::unordered_map<uint64_t, Durations> launches;
  std::unordered_map<uint64_t, Durations> graph_launches;

  std::map<std::pair<uint64_t, uint64_t>, Copies> copies;  // By their places.
  std::map<std::string, Durations, std::less<>> calls;
  std::unordered_map<uint64_t, uint64_t> kernel_at_site;

 private:
  void AddLaunch(Durations& durations, const trace::Event& event, const trace::Submission& launch);
  void AddCall(std::string_view name, uint64_t duration);
};

}  // namespace mycudart::cli
