// Turns events into the lines of a trace, live or from a recording.
#pragma once
#include <map>
#include <set>
#include <string>

#include "trace/open_calls.h"
#include "trace/process_model.h"

namespace mycudart::trace {

// Whether the call only asks for what the runtime has at hand. Frameworks make ten for each launch.
bool IsTrivialQuery(const Call& call);

// Tells which of the runtime's calls have launched a kernel that is hidden, and so are hidden too.
class LaunchCallFilter {
 public:
  // Needs all events of one process, in order.
  bool Hides(const Event& event, const ProcessModel& process, const View& view);

 private:
  std::unordered_map<uint32_t, uint64_t> latest_shown_;  // The time of a launch, by thread.
};

// The start of a line.
std::string DescribeTime(uint64_t nanoseconds);

// A line with its newline.
std::string DescribeOpenCall(const OpenCalls::Entry& call);

class LineFormatter {
 public:
  // Lines from any other process than `first_process` say so. 0 stands for the first that appears.
  explicit LineFormatter(View view, uint32_t first_process = 0)
      : view_(std::move(view)), first_process_(first_process) {}

  // Lines with their newlines, or nothing. Needs all events, in order.
  std::string Format(const Event& event);

  // The line of the queries that Format has held back.
  std::string Flush();

 private:
  struct ProcessState {
    ProcessModel model;
    LaunchCallFilter launch_calls;
    std::set<std::string> asked;  // The first of each query has a line of its own.
  };

  // Trivial queries of one process, with no other line between them.
  struct Queries {
    uint32_t process = 0;
    uint64_t start = 0;
    uint64_t count = 0;
    uint64_t duration = 0;
    std::string first;
    std::map<std::string, uint64_t, std::less<>> counts;  // By name.
  };

  void Fold(const Event& event, const Call& call, ProcessModel& process);
  std::string Line(uint32_t process, uint64_t time, std::string_view text);

  View view_;
  uint32_t first_process_;
  std::unordered_map<uint32_t, ProcessState> processes_;
  Queries queries_;
};

}  // namespace mycudart::trace
