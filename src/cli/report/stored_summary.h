// Reads back a summary that --json has written, which may have been edited since.
#pragma once
#include <istream>

#include "cli/json.h"

namespace mycudart::cli {

// Throws Failure.
Json ReadStoredSummary(std::istream& file, const std::string& name);

}  // namespace mycudart::cli
