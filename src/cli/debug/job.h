// Runs a program under `mycudart debug`. The driver aborts a process once it has dumped the GPU, so
// it takes a parent to report.
#pragma once
#include <optional>
#include <string>
#include <vector>

namespace mycudart::cli {

struct DebugOptions {
  double hang_seconds = 30;
  std::optional<double> timeout_seconds;
  std::string output;
  bool json = false;
};

// Returns the command's exit status. The environment must have the shim already.
int RunJob(const DebugOptions& options, const std::vector<std::string>& command);

}  // namespace mycudart::cli
