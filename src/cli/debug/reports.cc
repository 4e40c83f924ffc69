#include "cli/debug/reports.h"

#include <absl/strings/str_format.h>

#include "base/settings.h"
#include "cli/memory_rows.h"
#include "errors/errors.h"
#include "journal/debug_folder.h"
#include "trace/format/record.h"

namespace mycudart::cli {
namespace {

constexpr const char* kAwaited = "awaited";
constexpr const char* kHeldUp = "held_up";
constexpr const char* kRunning = "running";

}  // namespace

Account Reporter::Begin(const char* kind, const std::string& headline) const {
  return {Printable(headline),
          {{"kind", kind}, {"process", snapshot_.header.process}, {"program", snapshot_.name}}};
}

void Reporter::AddSite(Account& account, std::string_view verb, const Site& site) {
  const std::vector<std::string> frames = site.ShortStack();
  const std::string& place = site.line.empty() ? site.node : site.line;
  if (!place.empty()) account.AddLine(Concat(verb, " from ", place));
  for (const std::string& frame : frames) account.AddLine("    " + frame);
  account.data["stack"] = site.stack;
}

void Reporter::AddGroups(Account& account, const std::vector<journal::Group>& groups,
                         std::string_view what, const char* field) {
  const uint64_t count = CountLaunches(groups);
  account.AddLine(Concat(Count(count, "launch", "launches"), " ", what, count != 0 ? ":" : ""));
  account.text += ListGroups(snapshot_, groups, std::ref(sites_));
  if (snapshot_.unnamed != 0 && field != kAwaited && field != kHeldUp && field != kRunning)
    account.AddLine(Concat("and ", WithCommas(snapshot_.unnamed), " of unknown kernels"));
  auto& launches = account.data[field] = nlohmann::json::array();
  for (const journal::Group& group : groups) {
    const journal::Pending& latest = *group.latest;
    const Site& site = sites_.Describe(latest.site, latest.kernel->mangled);
    launches.push_back({{"kernel", latest.kernel->name},
                        {"count", group.count},
                        {"latest", DescribeLaunch(snapshot_, latest, SIZE_MAX)},
                        {"launched_from", site.line},
                        {"stack", site.stack},
                        {"suspicion", group.suspicion.text}});
  }
}

void Reporter::AddMemory(Account& account, journal::Time time) {
  using Allocation = journal::Allocation;
  MemoryRows rows;
  MemoryRow all;
  for (const journal::Blocks* blocks : {&snapshot_.blocks, &snapshot_.tensors}) {
    for (const journal::Block& block : blocks->all()) {
      const Allocation& entry = block.entry;
      if (entry.kind == Allocation::kElsewhere || !block.WasLiveAt(time)) continue;
      const MemoryRow::Kind kind = entry.kind == Allocation::kTensor   ? MemoryRow::kTensors
                                   : entry.kind == Allocation::kStacks ? MemoryRow::kStacks
                                                                       : MemoryRow::kAllocations;
      MemoryRow row{kind, sites_.Describe(*block.site), false, entry.size, 1};
      if (kind == MemoryRow::kAllocations && row.site.line.empty())
        row.site.line = NameBlock(block);
      rows.Add(std::move(row));
      all.bytes += kind != MemoryRow::kTensors ? entry.size : 0;
      all.count += kind == MemoryRow::kAllocations ? 1 : 0;
    }
  }
  account.AddLine(Concat(DescribeSize(all.bytes), " of device memory in ",
                         Count(all.count, "allocation", "allocations"), all.bytes != 0 ? ":" : ""));
  auto& memory = account.data["memory"] = nlohmann::json::array();
  for (const MemoryRow& row : rows.LargestFirst()) {
    const std::string contents =
        row.count > 1 || row.kind == MemoryRow::kTensors ? row.Contents() : "";
    account.AddLine(Concat(PadLeft(DescribeSize(row.bytes), 11), "  ", row.Holder(),
                           contents.empty() ? "" : Concat(" (", contents, ")")));
    memory.push_back({{"holder", row.Holder()},
                      {"kind", row.KindName()},
                      {"bytes", row.bytes},
                      {"allocations", row.count},
                      {"stack", row.site.stack}});
  }
  if (const uint64_t lost = snapshot_.header.lost_allocations + snapshot_.header.lost_tensors)
    account.AddLine(Concat("and up to ", WithCommas(lost), " that were not kept"));
}

void Reporter::AddHostFunctions(Account& account) {
  auto& functions = account.data["host_functions"] = nlohmann::json::array();
  for (const auto& [stream, running, function, site] : snapshot_.host_functions) {
    const double seconds = static_cast<double>(trace::Now() - running.start) / 1e9;
    const std::string name = sites_.NameFunction(function);
    const std::string queued = sites_(site);
    account.AddLine(Concat(snapshot_.StreamName(stream), " has been in host function ",
                           name.empty() ? Concat(running.number) : name,
                           absl::StrFormat(" for %.1f s", seconds),
                           queued.empty() ? "" : ", which was queued from " + queued));
    functions.push_back({{"number", running.number},
                         {"stream", snapshot_.StreamName(stream)},
                         {"function", name},
                         {"seconds", seconds},
                         {"queued_from", queued}});
  }
  for (uint32_t index = 0; index < snapshot_.streams.size(); ++index) {
    const journal::Stream& stream = snapshot_.streams[index];
    if (stream.host_function == 0 || stream.host_function_time < stream.finished ||
        snapshot_.HostFunctionIn(index) != nullptr)
      continue;
    const std::string name = snapshot_.StreamName(index);
    account.AddLine(
        Concat("host function ", stream.host_function, " in ", name, " was not seen to finish"));
    functions.push_back({{"number", stream.host_function}, {"stream", name}});
  }
}

Account Reporter::OfSuspects(const std::string& why) {
  const auto error = static_cast<cudaError_t>(snapshot_.header.fault & 0x7fff);
  Account account = Begin(
      "suspects", Concat("the GPU has faulted in ", snapshot_.ProcessName(),
                         error != cudaSuccess
                             ? Concat(": ", ErrorText(error), " (", static_cast<int>(error), ")")
                             : ""));
  account.data["error"] = error;
  account.data["why_no_dump"] = why;
  if (error == cudaSuccess) snapshot_.header.fault = journal::kErrorWithDumpsOn;  // No call saw it.
  if (IsCpuDeviceChosen()) {
    account.AddLine("The CPU device has named the kernel, the thread and the line on stderr.");
    AddGroups(account, GroupLaunches(snapshot_), "not seen to finish");
    return account;
  }
  const auto running = GroupLaunches(snapshot_, &journal::Pending::is_running);
  if (!running.empty()) {
    account.AddLine(why + ", as can happen when many threads fail an assertion.");
    AddGroups(account, running, "with assertions had begun and not ended", kRunning);
    const journal::Pending& launch = *running.front().latest;
    const Site& site = sites_.Describe(launch.site, launch.kernel->mangled);
    if (running.size() == 1 && site.inner != 0) AddSite(account, "launched", site);
  }
  account.AddLine((running.empty() ? why + ", so these" : "The others") +
                  " are only suspects. CUDA_LAUNCH_BLOCKING=1 under `mycudart run` names the one.");
  AddGroups(
      account,
      GroupLaunches(snapshot_, [](const journal::Pending& launch) { return !launch.is_running; }),
      "not seen to finish");
  return account;
}

Account Reporter::OfBlockedCall(const journal::OpenCall& call, std::optional<double> seconds) {
  Account account =
      Begin("blocked", Concat("thread ", call.thread, " of ", snapshot_.ProcessName(),
                              seconds ? " has been in " : " is in ", call.function,
                              seconds ? absl::StrFormat(" for %.1f s", *seconds) : ""));
  const Site& site = sites_.Describe(call.site, call.kernel);
  account.data.update(
      {{"thread", call.thread}, {"call", call.function}, {"called_from", site.line}});
  if (seconds) account.data["seconds"] = *seconds;
  AddSite(account, "called", site);
  AddHostFunctions(account);
  // The rest count too, since a stream may be waiting for another.
  enum Role : uint8_t { kIsAwaited, kMayBeAwaited, kIsHeldUp, kHasFinished };
  const auto role_of = [&](const journal::Pending& launch) {
    if (const journal::HostFunction* function = snapshot_.HostFunctionIn(launch.stream))
      return launch.time < function->running.queued ? kHasFinished : kIsHeldUp;
    return snapshot_.IsAwaited(launch, call) ? kIsAwaited : kMayBeAwaited;
  };
  const auto oldest_first = [&](Role role) {
    std::vector<journal::Group> groups = GroupLaunches(
        snapshot_, [&](const journal::Pending& launch) { return role_of(launch) == role; });
    std::ranges::sort(groups, {}, &journal::Group::earliest);
    return groups;
  };
  const std::vector<journal::Group> awaited = oldest_first(kIsAwaited);
  const std::vector<journal::Group> others = oldest_first(kMayBeAwaited);
  account.data[kAwaited] = account.data["launches"] = nlohmann::json::array();
  if (const auto held_up = oldest_first(kIsHeldUp); !held_up.empty())
    AddGroups(account, held_up, "that cannot start until a host function returns", kHeldUp);
  if (!awaited.empty()) AddGroups(account, awaited, "that it waits for, oldest first", kAwaited);
  if ((awaited.empty() && snapshot_.host_functions.empty()) || !others.empty() ||
      snapshot_.unnamed != 0)
    AddGroups(account, others, "that it may wait for, oldest first");
  return account;
}

Account Reporter::OfShortage() {
  const journal::Shortage& shortage = snapshot_.header.shortage;
  Account account =
      Begin("out of memory", Concat("out of memory in ", snapshot_.ProcessName(),
                                    ", which asked for ", DescribeSize(shortage.size)));
  const Site& site = sites_.Describe(snapshot_.shortage_site);
  account.data.update({{"bytes", shortage.size}, {"called_from", site.line}});
  AddSite(account, "called", site);
  AddMemory(account, shortage.time);
  return account;
}

Account Reporter::OfStatus(const std::vector<journal::OpenCall>& calls) {
  Account account = Begin("status", Concat(snapshot_.ProcessName(), " has made ",
                                           Count(snapshot_.header.launches, "launch", "launches")));
  account.data["launches_made"] = snapshot_.header.launches;
  AddGroups(account, GroupLaunches(snapshot_), "not seen to finish");
  AddMemory(account, journal::kInCall);
  account.data["calls"] = nlohmann::json::array();
  if (calls.empty()) {
    if (!snapshot_.host_functions.empty()) AddHostFunctions(account);
    account.AddLine("no thread is waiting in the driver");
  }
  for (const journal::OpenCall& call : calls) {
    std::optional<double> seconds;
    if (call.start != 0) seconds = static_cast<double>(trace::Now() - call.start) / 1e9;
    const Account blocked = OfBlockedCall(call, seconds);
    account.text += "\n" + blocked.text;
    account.data["calls"].push_back(blocked.data);
  }
  return account;
}

}  // namespace mycudart::cli
