#include "cli/report/stored_summary.h"

#include "cli/commands.h"

namespace mycudart::cli {

Json ReadStoredSummary(std::istream& file, const std::string& name) {
  // Ours have five levels, and many thousands would overflow the stack when they are copied.
  constexpr int kDeepest = 100;
  const auto check = [&](int depth, Json::parse_event_t /*event*/, const Json& value) {
    if (depth > kDeepest) throw Failure(Concat(name, " is nested too deeply for a summary"));
    if (value.is_number() && value < 0)
      throw Failure(Concat(name, " has a negative number, which no summary has"));
    return true;
  };
  Json summary = Json::parse(file, check, /*allow_exceptions=*/false);
  if (!summary.contains("mycudart_summary"))
    throw Failure(Concat(name, " is neither a recording nor a whole summary"));
  if (summary["mycudart_summary"] != 1)
    throw Failure(Concat(name, " is a summary of a version that this mycudart cannot read"));
  return summary;
}

}  // namespace mycudart::cli
