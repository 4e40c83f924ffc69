// `mycudart report`, as `profile` uses it too.
#pragma once
#include <istream>
#include <optional>
#include <string>

#include "trace/view.h"

namespace CLI {
class App;
}

namespace mycudart::cli {

struct ReportOptions {
  std::string file;
  trace::View view;
  bool summary = false;
  bool all = false;
  bool json = false;
  std::string perfetto;
  std::string flame;
  std::string before;                 // The file that `file` is compared with.
  std::optional<double> most_growth;  // In percent.
};

// --all and --json.
void AddSummaryOptions(CLI::App& command, ReportOptions& options);

// `file` is the recording that `options` names.
void Report(const ReportOptions& options, std::istream& file);

}  // namespace mycudart::cli
