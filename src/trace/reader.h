// Reads a recording, in memory that does not grow with the number of its records.
#pragma once
#include <absl/functional/function_ref.h>

#include <istream>
#include <stdexcept>

#include "trace/format.h"
#include "trace/record.h"

namespace mycudart::trace {

// The text completes a sentence that starts with the file's name.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Calls `visit` for each event of all threads, in the order of their times. An event's strings last
// until `visit` returns. Throws Unreadable.
FileHeader ReadRecording(std::istream& file, absl::FunctionRef<void(const Event&)> visit);

}  // namespace mycudart::trace
