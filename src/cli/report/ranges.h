// The time of a process's NVTX ranges, on the host and on the GPU.
#pragma once
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/report/durations.h"
#include "trace/process_model.h"

namespace mycudart::cli {

// "step 12" becomes "step #".
std::string WithoutNumbers(std::string_view name);

class Ranges {
 public:
  struct Row {
    std::string name;
    Durations on_host{};
    uint64_t on_gpu = 0;  // Of the work that was submitted inside it.
  };

  // Stands for a stack of open ranges. 0 is the empty one.
  using Stack = uint32_t;

  void Add(const trace::Event& event);

  // A thread with no range of its own, such as PyTorch's backward thread, is in the main thread's.
  Stack StackOf(const trace::Event& event) const;

  void AddGpuTime(Stack stack, uint64_t time) { nodes_[stack].on_gpu += time; }

  // Ranges that are still open end at `time`.
  std::vector<Row> Finish(uint64_t time);

 private:
  struct Node {
    Stack parent = 0;
    uint32_t row = 0;
    uint64_t on_gpu = 0;
  };
  struct Open {
    uint64_t id;
    uint32_t row;
    Stack stack;  // Up to and with this range.
  };

  uint32_t RowOf(std::string_view name);
  Stack Push(Stack below, uint32_t row);

  trace::ProcessModel process_;
  std::vector<Row> rows_;
  std::map<std::string, uint32_t, std::less<>> rows_by_name_;
  std::vector<Node> nodes_ = {{}};
  std::map<std::pair<Stack, uint32_t>, Stack> children_;
  std::unordered_map<uint32_t, std::vector<Open>> open_;  // By thread.
};

}  // namespace mycudart::cli
