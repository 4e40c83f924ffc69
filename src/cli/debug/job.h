// Runs a program under `mycudart debug`. A process may be unable to go on once its GPU has been
// dumped, so it takes a parent to report.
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
  bool finds_nans = false;
};

// Returns the command's exit status. The environment must have the shim already.
int RunJob(const DebugOptions& options, const std::vector<std::string>& command);

// The same for --cpu, where the device itself makes the checks.
int RunCheckedJob(const DebugOptions& options, const std::vector<std::string>& command);

}  // namespace mycudart::cli
