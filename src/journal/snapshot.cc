#include "journal/snapshot.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <tuple>

#include "base/text.h"
#include "symbols/kernel_name.h"

namespace mycudart::journal {
namespace {

template <typename T, size_t size>
std::span<const T> Used(const std::array<T, size>& table, const uint64_t& count) {
  return std::span(table).first(std::min<uint64_t>(Get(count), size));
}

// Nothing if its slot has been taken by another.
template <size_t size>
std::optional<Launch> ReadLaunch(const std::array<Launch, size>& ring, uint64_t number) {
  const Launch& slot = ring[number % size];
  const Launch launch = Copy(slot);
  if (launch.number != number || Get(slot.number) != number) return std::nullopt;
  return launch;
}

void ForEachNumber(const Journal& journal, const auto& visit) {
  const uint64_t last = Get(journal.header.launches);
  for (uint64_t left = std::min<uint64_t>(last, journal.launches.size()); left != 0; --left)
    visit(last - left + 1);
}

Kernel ReadKernel(const std::string& text) {
  Kernel kernel;
  KernelHeader header;
  size_t used = text.copy(reinterpret_cast<char*>(&header), sizeof header);
  const size_t count = header.parameters;
  kernel.is_librarys = header.is_librarys != 0;
  std::vector<uint32_t> sizes;
  if (count <= (text.size() - used) / sizeof(image::Parameter)) {
    for (image::Parameter& parameter : kernel.layout.emplace(count)) {
      used += text.copy(reinterpret_cast<char*>(&parameter), sizeof parameter, used);
      sizes.push_back(parameter.size);
    }
  }
  kernel.mangled = used < text.size() ? text.substr(used) : Kernel::kUnknown;
  kernel.signature = Shortened(symbols::ReadSignature(kernel.mangled, sizes));
  kernel.name = kernel.signature.name;
  return kernel;
}

class LaunchReader {
 public:
  LaunchReader(const Journal& journal, Snapshot& snapshot)
      : journal_(journal), snapshot_(snapshot) {}

  void ReadAll() {
    if (snapshot_.header.has_backlog != 0) {
      for (const Backlog& row : journal_.backlog) ReadBacklog(Copy(row));
    }
    ForEachNumber(journal_, [&](uint64_t number) {
      const std::optional<Launch> launch = ReadLaunch(journal_.launches, number);
      if (launch && IsPending(launch->stream, launch->time)) ReadLaunchOfAnyKind(*launch);
    });
    for (const auto& [key, replays] : replays_) ReadNodes(std::get<0>(key), replays);
    std::ranges::stable_sort(snapshot_.pending, {}, &Pending::time);
  }

 private:
  using GraphWords = std::array<uint64_t, 3>;

  bool IsPending(uint32_t stream, Time time) const {
    return stream < snapshot_.streams.size() && time >= snapshot_.streams[stream].finished;
  }

  void ReadBacklog(const Backlog& row) {
    Pending pending;
    pending.count = row.count;
    pending.time = row.time;
    pending.stream = Backlog::StreamOf(row.key);
    if (row.key == 0 || row.count == 0 || !IsPending(pending.stream, row.time)) return;
    if (row.graph != 0) return AddReplays(row.words, row.graph, std::move(pending));
    pending.kernel = FindKernel(row.key >> 32);
    snapshot_.pending.push_back(std::move(pending));
  }

  void ReadLaunchOfAnyKind(const Launch& launch) {
    Pending pending;
    pending.time = launch.time;
    pending.stream = launch.stream;
    pending.is_running = Get(journal_.running[launch.stream % journal_.running.size()]) ==
                         static_cast<uint32_t>(launch.number);
    pending.site = ReadText(journal_, launch.site);
    if (launch.graph == 0) return AddKernel(launch, launch.time != kInCall, std::move(pending));
    const auto& words = launch.arguments;
    AddReplays({words[0], words[1], words[2]}, launch.graph, std::move(pending));
  }

  // They are gathered first, or else the work would grow with replays times kernels.
  void AddReplays(const GraphWords& words, uint32_t graph, Pending replays) {
    replays.graph = graph;
    Pending& all = replays_[{words, replays.stream, replays.site}];
    if (all.graph != 0) replays.count += all.count;
    all = std::move(replays);
  }

  void ReadNodes(const GraphWords& words, Pending replays) {
    snapshot_.unnamed += words[Launch::kNodesLeftOut] * replays.count;
    const uint64_t kept = std::min<uint64_t>(words[Launch::kNodesKept], journal_.nodes.size());
    for (replays.node = 1; replays.node <= kept; ++replays.node) {
      const uint64_t number = words[Launch::kFirstNode] + replays.node - 1;
      const std::optional<Launch> node = ReadLaunch(journal_.nodes, number);
      if (!node || snapshot_.pending.size() >= 4 * journal_.nodes.size()) {
        snapshot_.unnamed += (kept - replays.node + 1) * replays.count;
        return;
      }
      AddKernel(*node, /*has_arguments=*/true, replays);
    }
  }

  void AddKernel(const Launch& launch, bool has_arguments, Pending pending) {
    pending.kernel = FindKernel(launch.kernel);
    pending.shape = {{launch.grid[0], launch.grid[1], launch.grid[2]},
                     {launch.block[0], launch.block[1], launch.block[2]},
                     launch.shared_bytes};
    if (has_arguments && pending.kernel->layout) {
      std::vector<std::string>& arguments = pending.arguments.emplace();
      std::string_view rest(reinterpret_cast<const char*>(launch.arguments.data()),
                            sizeof launch.arguments);
      for (const image::Parameter& parameter : *pending.kernel->layout) {
        if (rest.empty()) break;
        arguments.emplace_back(rest.substr(0, parameter.size));
        rest.remove_prefix(std::min(8 * WordsFor(parameter.size), rest.size()));
      }
    }
    snapshot_.pending.push_back(std::move(pending));
  }

  const std::shared_ptr<const Kernel>& FindKernel(Text text) {
    std::shared_ptr<const Kernel>& kernel = kernels_[text];
    if (!kernel) kernel = std::make_shared<Kernel>(ReadKernel(ReadText(journal_, text)));
    return kernel;
  }

  const Journal& journal_;
  Snapshot& snapshot_;
  std::map<Text, std::shared_ptr<const Kernel>> kernels_;
  std::map<std::tuple<GraphWords, uint32_t, std::string>, Pending> replays_;
};

}  // namespace

std::string ReadText(const Journal& journal, uint64_t text) {
  const size_t used = std::min<uint64_t>(Get(journal.header.text_bytes) / 8, journal.texts.size());
  const size_t first = text / 8 + 1;
  if (text == 0 || first > used) return {};
  const uint64_t size = Get(journal.texts[first - 1]);
  if (size > 8 * (used - first)) return {};
  return {reinterpret_cast<const char*>(journal.texts.data() + first), size};
}

std::vector<OpenCall> ReadOpenCalls(const Journal& journal) {
  std::vector<OpenCall> calls;
  for (const Call& slot : journal.calls) {
    const Call call = Copy(slot);
    if (call.thread == 0 || call.function == 0 || Get(slot.start) != call.start) continue;
    calls.push_back({call.thread, call.start, ReadText(journal, call.function), "",
                     ReadText(journal, call.site), call.stream, call.context, call.start});
  }
  ForEachNumber(journal, [&](uint64_t number) {
    if (Get(journal.launches[number % journal.launches.size()].time) != kInCall) return;
    const std::optional<Launch> launch = ReadLaunch(journal.launches, number);
    if (!launch || launch->time != kInCall) return;
    const Kernel kernel = ReadKernel(ReadText(journal, launch->kernel));
    const std::string what = launch->graph != 0 ? Concat("graph ", launch->graph) : kernel.name;
    calls.push_back({launch->thread, number, "a launch of " + what, kernel.mangled,
                     ReadText(journal, launch->site)});
  });
  return calls;
}

Blocks::Blocks(const Journal& journal, std::span<const Allocation> entries) {
  std::map<Text, std::shared_ptr<const std::string>> sites;
  const auto read_site = [&](Text text) {
    std::shared_ptr<const std::string>& site = sites[text];
    return site ?: site = std::make_shared<std::string>(ReadText(journal, text));
  };
  for (const Allocation& slot : entries) {
    const Allocation entry = Copy(slot);
    if (entry.size == 0 || Get(slot.size) != entry.size) continue;
    blocks_.push_back({entry, read_site(entry.site), read_site(entry.free_site)});
  }
  std::ranges::sort(blocks_, {}, [](const Block& block) { return block.entry.address; });
  uint64_t furthest = 0;
  for (const Block& block : blocks_) {
    furthest = std::max(furthest, block.entry.address + block.entry.size);
    furthest_.push_back(furthest);
  }
}

const Block* Blocks::Find(uint64_t address, Time time) const {
  const auto after = std::ranges::upper_bound(
      blocks_, address, {}, [](const Block& block) { return block.entry.address; });
  const Block* found = nullptr;
  for (size_t i = after - blocks_.begin(); i > 0 && furthest_[i - 1] > address; --i) {
    const Block& block = blocks_[i - 1];
    if (address - block.entry.address >= block.entry.size || block.entry.allocated > time) continue;
    if (block.WasLiveAt(time)) return &block;
    if (found == nullptr || block.entry.allocated > found->entry.allocated) found = &block;
  }
  return found;
}

Snapshot::Snapshot(const Journal& journal)
    : header(Copy(journal.header)),
      name(ReadText(journal, header.name)),
      shortage_site(ReadText(journal, Get(journal.header.shortage.site))),
      blocks(journal, Used(journal.allocations, journal.header.allocations)),
      tensors(journal, Used(journal.tensors, journal.header.tensors)) {
  for (const Stream& stream : Used(journal.streams, journal.header.streams)) {
    const auto index = static_cast<uint32_t>(streams.size());
    const Stream& copy = streams.emplace_back(Copy(stream));
    if (copy.last_lost >= copy.finished) unnamed += copy.lost;
    const Stream::Running& running = copy.running;
    if (running.start != 0 && Get(stream.running.start) == running.start)
      host_functions.push_back(
          {index, running, ReadText(journal, running.function), ReadText(journal, running.site)});
  }
  LaunchReader(journal, *this).ReadAll();
}

std::string Snapshot::ProcessName() const {
  return Concat("process ", header.process, " (", name, ")");
}

std::string Snapshot::StreamName(uint32_t index) const {
  const bool is_known = index != 0 && index < streams.size();
  return symbols::DescribeStream(is_known ? streams[index].id : symbols::kUnknownStream);
}

const HostFunction* Snapshot::HostFunctionIn(uint32_t stream) const {
  const auto found = std::ranges::find(host_functions, stream, &HostFunction::stream);
  return found != host_functions.end() ? &*found : nullptr;
}

bool Snapshot::IsAwaited(const Pending& launch, const OpenCall& call) const {
  if (call.stream != 0) return launch.stream == call.stream;
  return call.context != 0 && streams[launch.stream].context == call.context;
}

}  // namespace mycudart::journal
