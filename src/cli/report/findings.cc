#include "cli/report/findings.h"

#include "base/text.h"
#include "trace/describe.h"

namespace mycudart::cli {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

// So many times make a loop.
constexpr uint64_t kLeastInLoop = 5;

bool MattersTo(const Phase& steady, uint64_t time) {
  return time >= std::max(kMillisecond, steady.duration() / 50);
}

bool IsPythonLine(std::string_view line) {
  return HasAny(line, {".py:", "<string>:", "<stdin>:", "(Python "});
}

// "app.cu:12", of "main at app.cu:12".
std::string WithoutFunction(const std::string& line) {
  const size_t at = IsPythonLine(line) ? std::string::npos : line.find(" at ");
  return at != std::string::npos ? line.substr(at + 4) : line;
}

}  // namespace

void Findings::Add(const IdleAnalysis& analysis,
                   const std::function<std::string(uint64_t)>& line_of) {
  for (const auto& [key, blame] : analysis.blames()) {
    Entry& entry = entries_[{key.first, line_of(key.second)}];
    IdleAnalysis::Blame& sum = entry.blame;
    sum.in_steady += blame.in_steady;
    sum.in_warm_up += blame.in_warm_up;
    sum.count += blame.count;
    sum.bytes += blame.bytes;
    sum.count_in_warm_up += blame.count_in_warm_up;
    sum.bytes_in_warm_up += blame.bytes_in_warm_up;
    if (*sum.call == '\0') sum.call = blame.call;
    if (blame.longest <= sum.longest) continue;
    sum.longest = blame.longest;
    sum.longest_start = blame.longest_start;
    entry.previous_line = WithoutFunction(line_of(blame.previous_site));
    entry.wait_line = WithoutFunction(line_of(blame.wait_site));
  }
}

Finding Findings::Describe(Cause cause, const std::string& line, const Entry& entry) {
  const IdleAnalysis::Blame& blame = entry.blame;
  const bool is_python = IsPythonLine(line);
  const bool is_loop = blame.count >= kLeastInLoop;
  const auto finding = [&](const char* kind, const char* title, std::string evidence,
                           std::string remedy) {
    return Finding{kind,       title, line, std::move(evidence), std::move(remedy), blame.in_steady,
                   blame.count};
  };
  const auto gap = [&](const std::string& activity, std::string remedy) {
    return finding(
        "idle-gap", blame.count == 1 ? "Idle gap" : "Idle gaps",
        Concat(blame.count == 1 ? "For " : Concat(WithCommas(blame.count), " times, for up to "),
               DescribeDuration(blame.longest), " (from ", DescribeDuration(blame.longest_start),
               "), ", activity, "."),
        std::move(remedy));
  };
  const std::string overlap =
      entry.wait_line.empty()
          ? "Move that to another thread, or give the GPU work before it."
          : Concat("Move that to another thread, or ahead of the wait at ", entry.wait_line, ".");
  switch (cause) {
    case Cause::kSynchronisation:
      return finding(
          "synchronisation", is_loop ? "Synchronisation in a loop" : "Synchronisation",
          Concat(Count(blame.count, "wait", "waits"), " in ", blame.call,
                 " let the GPU run out of work."),
          is_python ? "Keep results on the GPU, and read them (item, cpu, print, if) less often."
                    : "Wait less often, or for an event of the iteration before.");
    case Cause::kPageableCopy:
      return finding(
          "pageable-copy", blame.count == 1 ? "Pageable copy" : "Pageable copies",
          Concat("The host and the GPU waited for ", Count(blame.count, "copy", "copies"), " of ",
                 DescribeSize(blame.bytes), blame.count == 1 ? "." : " in all."),
          Concat(is_python ? "Pin the memory and pass non_blocking=True."
                           : "Use cudaMallocHost and cudaMemcpyAsync.",
                 " `mycudart run --fast` speeds up large ones as they are."));
    case Cause::kAllocation:
      return finding("allocation", is_loop ? "Allocations in a loop" : "Slow allocation",
                     Concat("The GPU waited for ", Count(blame.count, "call", "calls"), " of ",
                            blame.call, "."),
                     is_python ? "Reuse the memory, and do not empty the allocator's cache."
                               : "Allocate once and reuse the memory, or use cudaMallocAsync.");
    case Cause::kCompilation:
      return finding(
          "ptx-compilation", "PTX compiled at run time",
          Concat("The driver compiled ", Count(blame.count, "module", "modules"),
                 " with no cubin for this GPU, and none in its cache."),
          "Build with -gencode for this GPU. `mycudart inspect --sm` shows which files lack it.");
    case Cause::kHostLine:
      return gap("the host ran this line", overlap);
    case Cause::kHostCode:
      return gap(entry.previous_line.empty()
                     ? "the host ran code before this line"
                     : "the host ran code on its way here from " + entry.previous_line,
                 overlap);
    case Cause::kSlowCall:
      return gap(Concat("the host was in ", blame.call),
                 "Do it once, before the loop. A kernel's first launch has to load it.");
    default:
      return gap(
          "work that had been queued did not start",
          "Look for an event or a host function ahead of it, and for other users of the GPU.");
  }
}

// One for the whole program, since the remedy is.
std::optional<Finding> Findings::DescribeLaunchBound() const {
  Finding finding{"launch-bound", "Launch-bound stretches", "", "",
                  "Use `mycudart run --fast`, a CUDA graph, or fewer and larger kernels."};
  uint64_t most = 0;
  uint64_t lines = 0;
  for (const auto& [key, entry] : entries_) {
    if (key.first != Cause::kLaunchBound) continue;
    ++lines;
    finding.at_stake += entry.blame.in_steady;
    finding.count += entry.blame.count;
    if (entry.blame.in_steady <= most) continue;
    most = entry.blame.in_steady;
    finding.line = key.second;
  }
  if (lines == 0) return std::nullopt;
  finding.evidence = Concat(
      "The GPU waited for ", Count(finding.count, "launch", "launches"), ", ",
      DescribeDuration(finding.at_stake / finding.count), " on average",
      lines > 1 ? Concat(", here and at ", Count(lines - 1, "other line", "other lines")) : "",
      ".");
  return finding;
}

std::vector<Finding> Findings::Rank(const Summary& summary) const {
  std::vector<Finding> findings;
  if (auto bound = DescribeLaunchBound(); bound && MattersTo(summary.steady, bound->at_stake))
    findings.push_back(std::move(*bound));
  for (const auto& [key, entry] : entries_) {
    const auto& [cause, line] = key;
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
      findings.push_back(Describe(cause, line, entry));
      continue;
    }
    Entry all = entry;
    all.blame.in_steady = in_all;
    all.blame.count += blame.count_in_warm_up;
    all.blame.bytes += blame.bytes_in_warm_up;
    findings.emplace_back(Describe(cause, line, all)).is_steady = false;
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::at_stake);
  return findings;
}

}  // namespace mycudart::cli
