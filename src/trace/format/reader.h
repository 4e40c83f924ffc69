// Reads a recording, in memory that does not grow with the number of its records.
#pragma once
#include <absl/functional/function_ref.h>

#include <istream>
#include <stdexcept>

#include "trace/format/format.h"
#include "trace/format/record.h"

namespace mycudart::trace {

// The text completes a sentence that starts with the file's name.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ReadResult {
  bool IsCutOff() const { return size < header.allocated; }

  FileHeader header;
  uint64_t size = 0;  // Of the file.
};

// Calls `visit` for each event of all threads, in the order of their times, and now and then
// `progress` with the fraction that is done. An event's strings last until `visit` returns. A file
// that was cut off is read as far as it goes. Throws Unreadable.
ReadResult ReadRecording(
    std::istream& file, absl::FunctionRef<void(const Event&)> visit,
    absl::FunctionRef<void(double)> progress = [](double /*fraction*/) {});

}  // namespace mycudart::trace
