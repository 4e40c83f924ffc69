// What a recording leaves unfinished: calls that never returned, and launches without a GPU time.
#pragma once
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/open_calls.h"

namespace mycudart::cli {

class UnfinishedWork {
 public:
  // Needs all events, in order.
  void Add(const trace::Event& event, size_t process);

  // Lines like a trace's.
  std::vector<std::string> Describe() const;

  // The launches that should have a time on the GPU and have none, or else CUPTI's own count of
  // what it has dropped, if that is more.
  uint64_t CountDropped() const;

 private:
  struct Launch {
    uint64_t correlation;
    uint64_t time;
    uint64_t stream;  // A number for the device and the handle.
    uint32_t kernel;  // 0 for a graph.
    bool is_timed;
  };
  struct Process {
    uint32_t id = 0;
    bool lacks_kernels = false;
    std::unordered_map<uint64_t, std::string> names;  // Of kernels, by id.
    std::deque<Launch> launches;  // From the first that is not timed, by correlation id.
    uint64_t untimed_kernels = 0;
  };

  // By stream, the untimed launches after its last timed one.
  static std::map<uint64_t, std::vector<const Launch*>> FindStuck(const Process& process);

  trace::OpenCalls open_calls_;
  std::deque<Process> processes_;
  uint64_t dropped_ = 0;
};

}  // namespace mycudart::cli
