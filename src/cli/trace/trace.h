// `mycudart trace`, as `profile` uses it too.
#pragma once
#include <string>
#include <vector>

#include "trace/settings.h"

namespace mycudart::cli {

struct TraceOptions {
  trace::Settings settings;
  std::string dry_run;
};

[[noreturn]] void BecomeTraced(TraceOptions& options, const std::vector<std::string>& command);

}  // namespace mycudart::cli
