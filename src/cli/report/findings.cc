#include "cli/report/findings.h"

#include "base/text.h"

namespace mycudart::cli {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

bool MattersTo(const Phase& steady, uint64_t time) {
  return time >= std::max(kMillisecond, steady.duration() / 50);
}

// "app.cu:12", of "main at app.cu:12".
std::string WithoutFunction(const Site& site) {
  const size_t at = site.is_python ? std::string::npos : site.line.find(" at ");
  return at != std::string::npos ? site.line.substr(at + 4) : site.Label();
}

// What tells one finding from another of that cause.
std::string KeyOf(Cause cause, const Site& site) {
  if (cause == Cause::kActivity)
    return Concat(static_cast<int>(site.activity), site.library, site.line);
  return cause == Cause::kSynchronisation ? site.operation + site.Label() : site.Label();
}

}  // namespace

void Findings::Add(const IdleAnalysis& analysis,
                   const std::function<const Site&(uint64_t)>& site_of) {
  launch_share_.whole += analysis.launch_share().whole;
  launch_share_.in_driver += analysis.launch_share().in_driver;
  for (const auto& [key, blame] : analysis.blames()) {
    const Site& site = site_of(key.second);
    const Cause cause = CauseAt(key.first, site);
    Entry& entry = entries_[{cause, KeyOf(cause, site)}];
    IdleAnalysis::Blame& sum = entry.blame;
    entry.cause = cause;
    sum.in_steady += blame.in_steady;
    sum.in_warm_up += cause != Cause::kActivity ? blame.in_warm_up : 0;
    sum.count += blame.count;
    sum.bytes += blame.bytes;
    sum.count_in_warm_up += blame.count_in_warm_up;
    sum.bytes_in_warm_up += blame.bytes_in_warm_up;
    sum.count_on_host += blame.count_on_host;
    if (blame.in_steady + blame.in_warm_up >= entry.most) {
      entry.most = blame.in_steady + blame.in_warm_up;
      entry.site = site;
      sum.call = blame.call;
    }
    if (blame.longest <= sum.longest) continue;
    sum.longest = blame.longest;
    sum.longest_start = blame.longest_start;
    entry.previous_line = WithoutFunction(site_of(blame.previous_site));
    entry.wait_line = WithoutFunction(site_of(blame.wait_site));
  }
}

// One for the whole program, since the remedy is.
std::optional<Finding> Findings::SumUpLaunchBound() const {
  Case all;
  all.cause = Cause::kLaunchBound;
  uint64_t most = 0;
  uint64_t lines = 0;
  for (const auto& [key, entry] : entries_) {
    if (entry.cause != Cause::kLaunchBound) continue;
    ++lines;
    all.blame.in_steady += entry.blame.in_steady;
    all.blame.count += entry.blame.count;
    if (entry.blame.in_steady <= most) continue;
    most = entry.blame.in_steady;
    all.site = entry.site;
  }
  if (lines == 0) return std::nullopt;
  return DescribeLaunchBound(all, lines, launch_share_);
}

std::vector<Finding> Findings::Rank(const Summary& summary) const {
  std::vector<Finding> findings;
  if (auto bound = SumUpLaunchBound(); bound && MattersTo(summary.steady, bound->at_stake))
    findings.push_back(std::move(*bound));
  for (const auto& [key, entry] : entries_) {
    const Cause cause = entry.cause;
    const IdleAnalysis::Blame& blame = entry.blame;
    if (cause == Cause::kLaunchBound) continue;
    // Compiling and uploading are what a short program spends its warm-up on.
    const uint64_t in_all = blame.in_steady + blame.in_warm_up;
    const uint64_t whole = summary.warm_up.duration() + summary.steady.duration();
    const bool matters_early = blame.in_warm_up != 0 && in_all >= kMillisecond &&
                               (cause == Cause::kCompilation || in_all >= whole / 10);
    const bool is_steady =
        MattersTo(summary.steady, blame.in_steady) || blame.longest >= 10 * kMillisecond;
    if (!is_steady && !matters_early) continue;
    if (is_steady && cause != Cause::kCompilation) {
      findings.push_back(DescribeCase(entry));
      continue;
    }
    Entry all = entry;
    all.blame.in_steady = in_all;
    all.blame.count += blame.count_in_warm_up;
    all.blame.bytes += blame.bytes_in_warm_up;
    findings.emplace_back(DescribeCase(all)).is_steady = false;
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::at_stake);
  return findings;
}

}  // namespace mycudart::cli
