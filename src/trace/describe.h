// Records in words. The text is raw: what writes it escapes it, for a terminal or for JSON.
#pragma once
#include <string>

#include "trace/open_calls.h"
#include "trace/process_model.h"

namespace mycudart::trace {

// "840ns", "3.21us", "12.4ms", "1.50s".
std::string DescribeDuration(uint64_t nanoseconds);

// An argument. Pointers and streams, which only a process's history can name, come as bytes.
std::string DescribeValue(Type type, std::string_view bytes, bool full);

// Empty if the view does not show the event.
std::string Describe(const Event& event, ProcessModel& process, const View& view);

// A line with its newline.
std::string DescribeOpenCall(const OpenCalls::Entry& call);

// Turns events into the lines of a trace, live or from a recording.
class LineFormatter {
 public:
  // Lines from any other process than `first_process` say so. 0 stands for the first that appears.
  explicit LineFormatter(View view, uint32_t first_process = 0)
      : view_(std::move(view)), first_process_(first_process) {}

  // A line with its newline, or nothing. Needs all events, in order.
  std::string Format(const Event& event);

 private:
  View view_;
  uint32_t first_process_;
  std::unordered_map<uint32_t, ProcessModel> processes_;
};

}  // namespace mycudart::trace
