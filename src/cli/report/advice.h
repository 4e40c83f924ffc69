// What a finding says. It has a remedy only if the recording establishes the cause.
#pragma once
#include "cli/report/idle_analysis.h"

namespace mycudart::cli {

// What has been blamed on one cause, at all the sites that come to one line.
struct Case {
  Cause cause = Cause::kSynchronisation;
  IdleAnalysis::Blame blame;
  Site site;                  // The one with the most time.
  std::string previous_line;  // These two go with the longest gap. See IdleAnalysis::Blame.
  std::string wait_line;
};

Finding DescribeCase(const Case& found);

// `found` has the sum over that many lines.
Finding DescribeLaunchBound(const Case& found, uint64_t lines,
                            const IdleAnalysis::LaunchShare& share);

// Any blame at a site where a library is busy with something else is put down to that.
inline Cause CauseAt(Cause cause, const Site& site) {
  return site.activity != symbols::Activity::kNone && cause != Cause::kPageFaults &&
                 cause != Cause::kCompilation
             ? Cause::kActivity
             : cause;
}

// As for a finding with a count of 1.
std::string TitleOf(Cause cause, const Site& site);

}  // namespace mycudart::cli
