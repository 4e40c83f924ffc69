#include "cli/debug/reports.h"

#include <absl/strings/str_format.h>

#include "base/settings.h"
#include "errors/errors.h"
#include "trace/format/record.h"

namespace mycudart::cli {
namespace {

constexpr const char* kAwaited = "awaited";
constexpr const char* kRunning = "running";

struct Holder {
  uint64_t bytes = 0;
  uint64_t count = 0;
  std::string name;  // Its site, or else the one allocation's number.
};

}  // namespace

Account Reporter::Begin(const char* kind, const std::string& headline) const {
  return {Printable(headline),
          {{"kind", kind}, {"process", snapshot_.header.process}, {"program", snapshot_.name}}};
}

void Reporter::AddGroups(Account& account, const std::vector<journal::Group>& groups,
                         std::string_view what, const char* field) {
  const uint64_t count = CountLaunches(groups);
  account.AddLine(Concat(Count(count, "launch", "launches"), " ", what, count != 0 ? ":" : ""));
  account.text += ListGroups(snapshot_, groups, std::ref(sites_));
  if (snapshot_.unnamed != 0 && field != kAwaited && field != kRunning)
    account.AddLine(Concat("and ", WithCommas(snapshot_.unnamed), " of unknown kernels"));
  auto& launches = account.data[field] = nlohmann::json::array();
  for (const journal::Group& group : groups) {
    const journal::Pending& latest = *group.latest;
    launches.push_back({{"kernel", latest.kernel->name},
                        {"count", group.count},
                        {"latest", DescribeLaunch(snapshot_, latest, SIZE_MAX)},
                        {"launched_from", sites_(latest.site, latest.kernel->mangled)},
                        {"suspicion", group.suspicion.text}});
  }
}

void Reporter::AddMemory(Account& account, journal::Time time) {
  std::map<std::string, Holder> by_name;
  Holder all;
  for (const journal::Block& block : snapshot_.blocks) {
    if (block.entry.takes_device_memory == 0 || !block.WasLiveAt(time)) continue;
    const std::string site = sites_(block.site);
    const std::string name = site.empty() ? NameBlock(block) : site;
    for (Holder* holder : {&all, &by_name[name]})
      *holder = {holder->bytes + block.entry.size, holder->count + 1, name};
  }
  std::vector<Holder> holders;
  holders.reserve(by_name.size());
  for (auto& [name, holder] : by_name) holders.push_back(std::move(holder));
  std::ranges::stable_sort(holders, std::greater(), &Holder::bytes);

  account.AddLine(Concat(DescribeSize(all.bytes), " of device memory in ",
                         Count(all.count, "allocation", "allocations"), all.count != 0 ? ":" : ""));
  auto& memory = account.data["memory"] = nlohmann::json::array();
  for (const auto& [bytes, count, name] : holders) {
    account.AddLine(Concat(PadLeft(DescribeSize(bytes), 11), "  ", name,
                           count > 1 ? Concat(" (", WithCommas(count), " allocations)") : ""));
    memory.push_back({{"holder", name}, {"bytes", bytes}, {"allocations", count}});
  }
  if (snapshot_.header.lost_allocations != 0)
    account.AddLine(
        Concat("and up to ", WithCommas(snapshot_.header.lost_allocations), " that were not kept"));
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
  if (IsCpuDeviceChosen()) {
    account.AddLine("The CPU device has named the kernel, the thread and the line on stderr.");
    AddGroups(account, GroupLaunches(snapshot_), "not seen to finish");
    return account;
  }
  const auto running = GroupLaunches(snapshot_, &journal::Pending::is_running);
  if (!running.empty()) {
    account.AddLine(why + ", as can happen when many threads fail an assertion.");
    AddGroups(account, running, "with assertions had begun and not ended", kRunning);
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
  const std::string site = sites_(call.site, call.kernel);
  account.data.update({{"thread", call.thread}, {"call", call.function}, {"called_from", site}});
  if (seconds) account.data["seconds"] = *seconds;
  if (!site.empty()) account.AddLine("called from " + site);
  // The rest count too, since a stream may be waiting for another.
  const auto oldest_first = [&](bool is_awaited) {
    std::vector<journal::Group> groups =
        GroupLaunches(snapshot_, [&](const journal::Pending& launch) {
          return snapshot_.IsAwaited(launch, call) == is_awaited;
        });
    std::ranges::sort(groups, {}, &journal::Group::earliest);
    return groups;
  };
  const std::vector<journal::Group> awaited = oldest_first(true);
  const std::vector<journal::Group> others = oldest_first(false);
  account.data[kAwaited] = account.data["launches"] = nlohmann::json::array();
  if (!awaited.empty()) AddGroups(account, awaited, "that it waits for, oldest first", kAwaited);
  if (awaited.empty() || !others.empty() || snapshot_.unnamed != 0)
    AddGroups(account, others, "that it may wait for, oldest first");
  account.data["host_functions"] = nlohmann::json::array();
  for (const journal::Stream& stream : snapshot_.streams) {
    if (stream.host_function == 0 || stream.host_function_time < stream.finished) continue;
    const std::string name = symbols::DescribeStream(stream.id);
    account.AddLine(
        Concat("host function ", stream.host_function, " in ", name, " was not seen to finish"));
    account.data["host_functions"].push_back({{"number", stream.host_function}, {"stream", name}});
  }
  return account;
}

Account Reporter::OfShortage() {
  const journal::Shortage& shortage = snapshot_.header.shortage;
  Account account =
      Begin("out of memory", Concat("out of memory in ", snapshot_.ProcessName(),
                                    ", which asked for ", DescribeSize(shortage.size)));
  const std::string site = sites_(snapshot_.shortage_site);
  account.data.update({{"bytes", shortage.size}, {"called_from", site}});
  if (!site.empty()) account.AddLine("called from " + site);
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
  if (calls.empty()) account.AddLine("no thread is waiting in the driver");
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
