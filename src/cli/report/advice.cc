#include "cli/report/advice.h"

#include "base/text.h"
#include "cli/frameworks.h"
#include "driver/traits.h"
#include "layers/staging/rules.h"

namespace mycudart::cli {
namespace {

using symbols::Activity;

// So many times make a loop.
constexpr uint64_t kLeastInLoop = 5;

struct Words {
  const char* kind;
  std::string title;
  std::string evidence;
  std::string remedy{};
};

bool IsLoop(const Case& found) { return found.blame.count >= kLeastInLoop; }

// Whether the program has made the call by CUDA's own functions.
bool IsUsersCall(const Site& site) {
  return !site.is_python && !site.line.empty() && site.operation.empty();
}

std::string MadeBy(const Site& site) {
  return site.operation.empty() ? "" : Concat(", made by ", site.operation, ",");
}

Words OfWaits(const Case& found) {
  const Site& site = found.site;
  const bool is_download = driver::TraitsOf(found.blame.call).IsCopy();
  std::string remedy;
  if (IsUsersCall(site) || (site.inner == 1 && site.operation.ends_with("synchronize"))) {
    remedy = "Wait less often, or for an event of the iteration before.";
  } else if (ReadsAValue(site.operation) || (CopiesATensor(site.operation) && is_download)) {
    remedy = "Keep results on the GPU, and read them (item, cpu, if) less often.";
  }
  return {"synchronisation", IsLoop(found) ? "Synchronisation in a loop" : "Synchronisation",
          Concat(Count(found.blame.count, "wait", "waits"), " in ", found.blame.call, MadeBy(site),
                 " let the GPU run out of work."),
          remedy};
}

Words OfPageableCopies(const Case& found) {
  const auto& [cause, blame, site, previous_line, wait_line] = found;
  std::string remedy = IsUsersCall(site) ? "Use cudaMallocHost and cudaMemcpyAsync. "
                       : CopiesATensor(site.operation)
                           ? "Pin the memory and pass non_blocking=True. "
                           : "";
  if (blame.count != 0 && blame.bytes / blame.count >= layers::staging::kLeastStagedCopy)
    remedy += "`mycudart run --fast` speeds up copies of this size as they are.";
  return {"pageable-copy", blame.count == 1 ? "Pageable copy" : "Pageable copies",
          Concat("The host and the GPU waited for ", Count(blame.count, "copy", "copies"), " of ",
                 DescribeSize(blame.bytes), blame.count == 1 ? "." : " in all."),
          std::string(Trim(remedy))};
}

Words OfAllocations(const Case& found) {
  const Site& site = found.site;
  std::string remedy;
  if (IsUsersCall(site) && IsLoop(found)) {
    const std::string_view call = found.blame.call;
    const bool is_plain = call == "cuMemAlloc" || call == "cuMemFree";
    remedy =
        Concat("Allocate once and reuse the memory", is_plain ? ", or use cudaMallocAsync." : ".");
  } else if (site.operation == "empty_cache") {
    remedy = "Do not empty the allocator's cache.";
  }
  return {"allocation", IsLoop(found) ? "Allocations in a loop" : "Slow allocation",
          Concat("The GPU waited for ", Count(found.blame.count, "call", "calls"), " of ",
                 found.blame.call, site.pool.empty() ? "" : " by " + site.pool, "."),
          remedy};
}

Words OfPageFaults(const Case& found) {
  return {"page-faults", "Page faults in managed memory",
          Concat("The memory that is allocated here had ",
                 Count(found.blame.count, "page fault", "page faults"), " on the GPU, and ",
                 WithCommas(found.blame.count_on_host), " on the host."),
          "Move it with cudaMemPrefetchAsync before each side uses it, or keep it on the GPU."};
}

std::string DescribeGaps(const IdleAnalysis::Blame& blame, const std::string& activity) {
  return Concat(blame.count == 1 ? "For " : Concat(WithCommas(blame.count), " times, for up to "),
                DescribeDuration(blame.longest), " (from ", DescribeDuration(blame.longest_start),
                "), ", activity, ".");
}

Words OfActivity(const Case& found) {
  const std::string& library = found.site.library;
  const auto words = [&](const char* kind, std::string title, const std::string& activity,
                         std::string remedy) {
    return Words{kind, std::move(title),
                 found.blame.longest != 0
                     ? DescribeGaps(found.blame, activity)
                     : Concat("The GPU waited ", Count(found.blame.count, "time", "times"),
                              " while ", activity, "."),
                 std::move(remedy)};
  };
  constexpr const char* kFewerShapes =
      "It does that for each new shape or type. Use fewer, as by padding to a few sizes.";
  switch (found.site.activity) {
    case Activity::kWaitingForWorkers:
      return words("data-loading", "Waiting for a DataLoader",
                   "the host waited for its workers' next batch",
                   "Raise its num_workers, or make an item quicker to load.");
    case Activity::kLoadingAlone:
      return words("data-loading", "Waiting for a DataLoader", "the host loaded a batch itself",
                   "Set its num_workers, so that batches are loaded ahead.");
    case Activity::kStartingWorkers:
      return words("data-loading", "Waiting for a DataLoader", "the host started its workers",
                   "Pass persistent_workers=True.");
    case Activity::kCompiling:
      return words("compiling", "Compiling after the warm-up", library + " was compiling",
                   library == "torch.compile" ? "TORCH_LOGS=recompiles says why." : kFewerShapes);
    case Activity::kTuning:
      return words("tuning", "Tuning after the warm-up", library + " was timing its kernels",
                   kFewerShapes);
    default:
      return words("planning", "Planning after the warm-up",
                   library + " was making or destroying a plan",
                   "Keep each plan, and use fewer sizes.");
  }
}

Words OfGaps(const Case& found) {
  const auto words = [&](const std::string& activity, std::string remedy = "") {
    return Words{"idle-gap", found.blame.count == 1 ? "Idle gap" : "Idle gaps",
                 DescribeGaps(found.blame, activity), std::move(remedy)};
  };
  // Inside a library, there is no telling what the code is for.
  const std::string overlap =
      found.wait_line.empty() || found.site.inner != 0
          ? ""
          : Concat("The GPU would have work meanwhile, if that came ahead of the wait at ",
                   found.wait_line, ".");
  switch (found.cause) {
    case Cause::kHostLine:
      return words("the host ran this line", overlap);
    case Cause::kHostCode:
      return words(found.previous_line.empty()
                       ? "the host ran code before this line"
                       : "the host ran code on its way here from " + found.previous_line,
                   overlap);
    case Cause::kSlowCall:
      return words(Concat("the host was in ", found.blame.call),
                   driver::TraitsOf(found.blame.call).Is(driver::Kind::kLoad) && IsLoop(found) &&
                           IsUsersCall(found.site)
                       ? "Load the code once, before the loop."
                       : "");
    default:
      return words("work that had been queued did not start");
  }
}

Words WordsFor(const Case& found) {
  switch (found.cause) {
    case Cause::kSynchronisation:
      return OfWaits(found);
    case Cause::kPageableCopy:
      return OfPageableCopies(found);
    case Cause::kAllocation:
      return OfAllocations(found);
    case Cause::kCompilation:
      return {
          "ptx-compilation", "PTX compiled at run time",
          Concat("The driver compiled ", Count(found.blame.count, "module", "modules"),
                 " with no cubin for this GPU, and none in its cache."),
          "Build with -gencode for this GPU. `mycudart inspect --sm` shows which files lack it."};
    case Cause::kLaunchBound:
      return {"launch-bound", "Launch-bound stretches", "",
              "Use a CUDA graph, or fewer and larger kernels."};
    case Cause::kPageFaults:
      return OfPageFaults(found);
    case Cause::kActivity:
      return OfActivity(found);
    default:
      return OfGaps(found);
  }
}

}  // namespace

Finding DescribeCase(const Case& found) {
  auto [kind, title, evidence, remedy] = WordsFor(found);
  return {kind, title, found.site, evidence, remedy, found.blame.in_steady, found.blame.count};
}

Finding DescribeLaunchBound(const Case& found, uint64_t lines,
                            const IdleAnalysis::LaunchShare& share) {
  Finding finding = DescribeCase(found);
  finding.evidence = Concat(
      "The GPU waited for ", Count(finding.count, "launch", "launches"), ", ",
      DescribeDuration(finding.at_stake / finding.count), " on average",
      lines > 1 ? Concat(", here and at ", Count(lines - 1, "other line", "other lines")) : "",
      ". The driver's launches took ",
      DescribeShare(std::min(share.in_driver, share.whole), share.whole), " of those stretches.");
  // That share is all that it can save, and a profile makes it larger.
  if (5 * share.in_driver >= share.whole)
    finding.remedy = "Use `mycudart run --fast`, a CUDA graph, or fewer and larger kernels.";
  return finding;
}

std::string TitleOf(Cause cause, const Site& site) {
  return WordsFor({CauseAt(cause, site), {.count = 1}, site, "", ""}).title;
}

}  // namespace mycudart::cli
