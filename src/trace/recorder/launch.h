// From a launch as the driver is given it to the parts of its record.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "trace/format/record.h"
#include "trace/hooks.h"

struct mycudart::trace::KnownKernel {
  uint64_t id = 0;
  bool shown = true;
  std::optional<std::vector<uint32_t>> sizes;
  std::vector<uint32_t> offsets;  // One for each of those.
  size_t total_size = 0;
};

namespace mycudart::recorder {

// All but its arguments.
trace::Launch MakeLaunch(const trace::Submission& submission, const trace::LaunchReport& report);

// The bytes of the arguments, one after another. Where the kernel's layout is unknown, they are the
// launch's buffer of arguments, if it has one.
std::string GatherArguments(const trace::LaunchReport& report);

}  // namespace mycudart::recorder
