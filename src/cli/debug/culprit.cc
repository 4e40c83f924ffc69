// The part of Reporter that matches a core dump with the journal.
#include <absl/strings/str_join.h>

#include <set>

#include "cli/debug/reports.h"
#include "symbols/demangle.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

using journal::Pending;

constexpr size_t kLaunchWidth = 200;

std::string DescribeIndex(const dump::Index& index) {
  return Concat("(", absl::StrJoin(index, ","), ")");
}

// Nothing, unless the dump has them and the journal knows where each lies.
std::optional<std::vector<std::string>> ArgumentsOf(const dump::Stop& stop,
                                                    const journal::Kernel& kernel) {
  if (!stop.grid || !stop.grid->arguments || !kernel.layout) return std::nullopt;
  const std::string& bytes = *stop.grid->arguments;
  std::vector<std::string> arguments;
  for (const auto [offset, size] : *kernel.layout) {
    if (size_t{offset} + size > bytes.size()) return std::nullopt;
    arguments.push_back(bytes.substr(offset, size));
  }
  return arguments;
}

// Whether nothing that both know tells them apart.
bool MayBe(const Pending& launch, const dump::Stop& stop) {
  if (!launch.shape || !stop.grid) return true;
  if (!std::ranges::equal(launch.shape->grid, stop.grid->blocks) ||
      !std::ranges::equal(launch.shape->block, stop.grid->threads))
    return false;
  const auto real = ArgumentsOf(stop, *launch.kernel);
  if (!real || !launch.arguments) return true;
  return std::equal(
      launch.arguments->begin(), launch.arguments->end(), real->begin(),
      [](const std::string& kept, const std::string& whole) { return whole.starts_with(kept); });
}

struct Candidates {
  uint64_t in_flight = 0;  // All launches of the kernel.
  uint64_t matching = 0;
  uint64_t without_details = 0;   // Of those that match.
  std::vector<Pending> launches;  // The rest of those, with the dump's arguments.
};

Candidates FindCandidates(const journal::Snapshot& snapshot, const dump::Stop& stop) {
  Candidates found;
  for (const Pending& launch : snapshot.pending) {
    if (launch.kernel->mangled != stop.function) continue;
    found.in_flight += launch.count;
    if (!MayBe(launch, stop)) continue;
    found.matching += launch.count;
    if (!launch.shape) {
      found.without_details += launch.count;
    } else if (auto real = ArgumentsOf(stop, *found.launches.emplace_back(launch).kernel)) {
      found.launches.back().arguments = std::move(real);
    }
  }
  return found;
}

std::set<std::string> Distinct(const std::vector<Pending>& launches, const auto& describe) {
  std::set<std::string> texts;
  for (const Pending& launch : launches) texts.insert(describe(launch));
  return texts;
}

std::string DescribeDoubt(const Candidates& found, const dump::Stop& stop) {
  if (found.in_flight == 0) return "no launch of it from the host was in flight";
  if (found.in_flight == 1 && found.matching == 1) return {};
  std::string text =
      Count(found.in_flight, "launch of it was", "launches of it were") + " in flight";
  if (!stop.grid) return text + ", and the dump does not say which it was";
  text += Concat(", and ",
                 found.matching == 1 ? "only this one has" : Count(found.matching, "", "have"),
                 " the faulty one's shape and arguments");
  if (found.without_details != 0)
    text +=
        Concat(" (or may have: ", WithCommas(found.without_details), " are too far back to tell)");
  return text;
}

// The GPU reports that as it does any bad address in local memory.
void AddStackOverflow(Account& account, const dump::Stop& stop, uint64_t limit) {
  if (stop.stack_bytes <= limit) return;
  account.AddLine(Concat("This is probably a stack overflow: the thread has used ",
                         WithCommas(stop.stack_bytes),
                         " bytes of stack, and cudaLimitStackSize is ", WithCommas(limit),
                         ". Raise it with cudaDeviceSetLimit, or recurse less"));
  account.data["stack_overflow"] = {{"bytes", stop.stack_bytes}, {"limit", limit}};
}

}  // namespace

// Only what all the candidates agree on is stated as a fact.
void Reporter::AddLaunch(Account& account, const dump::Stop& stop, std::string* node) {
  const Candidates found = FindCandidates(snapshot_, stop);
  const bool has_unnamed =
      snapshot_.unnamed != 0 || std::ranges::any_of(snapshot_.pending, [](const Pending& launch) {
        return launch.kernel->mangled == journal::Kernel::kUnknown;
      });
  const auto nodes = Distinct(found.launches, journal::DescribeNode);
  const auto calls = Distinct(found.launches, [&](const Pending& launch) {
    return DescribeLaunch(snapshot_, launch, kLaunchWidth);
  });
  const auto site_of = [&](const Pending& launch) -> const Site& {
    return sites_.Describe(launch.site, stop.function);
  };
  auto labels = Distinct(found.launches, [&](const Pending& one) { return site_of(one).Label(); });
  auto lines = Distinct(found.launches, [&](const Pending& one) { return site_of(one).line; });
  if (nodes.size() == 1 && !nodes.begin()->empty()) {
    *node = ", " + *nodes.begin();
    account.data["graph"] = found.launches.front().graph;
    account.data["graph_kernel"] = found.launches.front().node;
  }
  if (calls.size() == 1) {
    account.AddLine(*calls.begin());
    account.data["launch"] = *calls.begin();
  }
  if (!found.launches.empty() && std::ranges::all_of(found.launches, [&](const Pending& launch) {
        return site_of(launch).stack == site_of(found.launches.front()).stack && lines.size() == 1;
      })) {
    AddSite(account, "launched", site_of(found.launches.front()));
  } else if (const bool some_are_unknown = labels.erase("") != 0; !labels.empty()) {
    account.AddLine(Concat("launched from ", absl::StrJoin(labels, ", or "),
                           some_are_unknown ? ", or a place that is not known" : ""));
  }
  lines.erase("");
  account.data["launched_from"] = lines;
  if (has_unnamed) account.AddLine("it may also be among the launches whose kernels are not known");
  if (const std::string doubt = DescribeDoubt(found, stop);
      !doubt.empty() && (found.in_flight != 0 || !has_unnamed))
    account.AddLine(doubt);
  account.data["launches_in_flight"] = found.in_flight;
  account.data["launches_matching"] = found.matching;

  if (calls.size() != 1) return;
  const Pending& launch = found.launches.back();
  for (const journal::Block* block : BlocksOf(snapshot_, launch))
    AddBlock(account, *block, launch.time);
}

void Reporter::AddBlock(Account& account, const journal::Block& block, journal::Time time) {
  const bool is_freed = block.WasFreedAt(time);
  const bool is_tensor = block.entry.kind == journal::Allocation::kTensor;
  const Site& site = sites_.Describe(*block.site);
  const std::string pool = is_tensor ? "" : site.pool;
  const std::string allocated = pool.empty() ? site.Label() : "";
  const std::string freed = is_freed ? sites_(*block.free_site) : "";
  account.AddLine(
      Concat(NameBlock(block), is_freed ? " was " : " is ", DescribeSize(block.entry.size),
             pool.empty() ? "" : " of " + pool,
             allocated.empty() ? "" : (is_tensor ? ", made in " : ", allocated in ") + allocated,
             freed.empty() ? "" : ", and freed in " + freed));
  account.data["memory"].push_back({{"name", NameBlock(block)},
                                    {"address", block.entry.address},
                                    {"bytes", block.entry.size},
                                    {"freed", is_freed},
                                    {"pool", pool},
                                    {"allocated_in", allocated},
                                    {"freed_in", freed}});
}

std::vector<Account> Reporter::OfDump(const dump::CoreDump& dump) {
  const bool is_fault = !dump.exception.empty();
  std::vector<Account> accounts;
  for (const dump::Stop& stop : dump.stops) {
    Account& account = accounts.emplace_back(Begin(is_fault ? "fault" : "stuck", ""));
    const std::string name = symbols::ShortName(stop.function);
    if (is_fault) account.data["exception"] = dump.exception;
    account.data["kernel"] = name;
    account.data["kernel_in_full"] = Demangle(stop.function);
    account.data["lines"] = stop.lines;
    for (const std::string& line : stop.lines)
      account.AddLine((&line == stop.lines.data() ? "at " : "inlined at ") + ShortenPath(line));

    AddStackOverflow(account, stop, snapshot_.header.stack_limit ?: journal::kDefaultStack);

    std::string where;
    if (!name.empty()) AddLaunch(account, stop, &where);
    if (const auto& threads = stop.threads) {
      const auto& [block, first, last] = *threads;
      where += Concat(", block ", DescribeIndex(block),
                      first == last
                          ? " thread " + DescribeIndex(first)
                          : Concat(" threads ", DescribeIndex(first), " to ", DescribeIndex(last)));
      account.data.update({{"block", block}, {"first_thread", first}, {"last_thread", last}});
    }
    account.text.insert(0, Printable(Concat(is_fault ? dump.exception : "the GPU was stuck", " in ",
                                            name.empty() ? "an unknown kernel" : name, where,
                                            ", in ", snapshot_.ProcessName())));
  }
  return accounts;
}

}  // namespace mycudart::cli
