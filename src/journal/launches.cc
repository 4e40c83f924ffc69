#include "journal/launches.h"

#include <algorithm>

#include "base/text.h"
#include "journal/debug_folder.h"

namespace mycudart::journal {
namespace {

constexpr size_t kLineWidth = 120;

// Calls visit(index, address, is_declared) for each pointer, and for each word of an argument that
// may hold pointers.
void ForEachAddress(const Pending& launch, const auto& visit) {
  if (!launch.arguments) return;
  for (size_t i = 0; i < launch.arguments->size(); ++i) {
    const std::string& bytes = (*launch.arguments)[i];
    const symbols::Type type = launch.kernel->signature.parameters[i].type;
    if (type != symbols::Type::kPointer && type != symbols::Type::kBytes) continue;
    for (size_t offset = 0; offset + 8 <= bytes.size(); offset += 8)
      visit(i, FromBytes<uint64_t>(bytes.substr(offset, 8)), type == symbols::Type::kPointer);
  }
}

std::string DescribePointer(const Snapshot& snapshot, uint64_t address, Time time) {
  if (address == 0) return "null";
  const Block* block = snapshot.blocks.Find(address, time);
  if (block == nullptr) return DescribeAddress(address);
  const bool is_freed = block->WasFreedAt(time);
  if (block->entry.number == 0) return DescribeAddress(address) + (is_freed ? " (freed)" : "");
  return symbols::DescribePointer(block->entry.number, address - block->entry.address, is_freed);
}

// It is briefer than a trace, since a list of suspects has one line for each.
std::string DescribeArgument(const Snapshot& snapshot, const Pending& launch, size_t index,
                             const std::string& bytes) {
  const symbols::Signature::Parameter& parameter = launch.kernel->signature.parameters[index];
  if (parameter.size > 8) return Concat("{", parameter.size, " bytes}");
  if (parameter.type != symbols::Type::kPointer && parameter.type != symbols::Type::kBytes)
    return DescribeValue(parameter.type, bytes, /*full=*/false);
  const auto word = FromBytes<uint64_t>(bytes);
  const bool is_pointer =
      parameter.type == symbols::Type::kPointer ||
      (parameter.size == 8 && snapshot.blocks.Find(word, launch.time) != nullptr);
  return is_pointer ? DescribePointer(snapshot, word, launch.time) : DescribeAddress(word);
}

// With dumps on, error 719 stands for any fault, but an assertion that was running explains it.
bool MayBeABadPointer(const Snapshot& snapshot) {
  constexpr uint64_t kIllegalAddress = 700;
  return snapshot.header.fault == kIllegalAddress ||
         (snapshot.header.fault == kErrorWithDumpsOn &&
          std::ranges::none_of(snapshot.pending, &Pending::is_running));
}

// Libraries pass null and host pointers that their kernels never follow, and their structs have
// padding with stale addresses. So those are a reason only in the user's own kernels.
Suspicion Examine(const Snapshot& snapshot, const Pending& launch, bool may_be_bad_pointer) {
  const bool is_strict = may_be_bad_pointer && !launch.kernel->is_librarys;
  Suspicion worst;
  ForEachAddress(launch, [&](size_t index, uint64_t address, bool is_declared) {
    const auto note = [&](Suspicion::Kind kind, const std::string& what) {
      if (kind > worst.kind) worst = {kind, Concat("argument ", index + 1, what)};
    };
    const Block* block = snapshot.blocks.Find(address, launch.time);
    if (block != nullptr && block->WasFreedAt(launch.time) && (is_declared || is_strict))
      note(Suspicion::kFreed, Concat(" points into ", NameBlock(*block), ", which was freed"));
    if (block != nullptr || !is_declared || !is_strict) return;
    if (address == 0) {
      note(Suspicion::kNull, " is null");
    } else if (snapshot.header.lost_allocations == 0) {
      note(Suspicion::kInNoAllocation, " points into no known allocation");
    }
  });
  return worst;
}

}  // namespace

std::vector<const Block*> BlocksOf(const Snapshot& snapshot, const Pending& launch) {
  std::vector<const Block*> blocks;
  ForEachAddress(launch, [&](size_t /*index*/, uint64_t address, bool /*is_declared*/) {
    const Block* block = snapshot.tensors.Find(address, launch.time);
    if (block == nullptr || !block->WasLiveAt(launch.time))
      block = snapshot.blocks.Find(address, launch.time);
    if (block != nullptr && std::ranges::count(blocks, block) == 0) blocks.push_back(block);
  });
  return blocks;
}

std::string NameBlock(const Block& block) {
  if (block.entry.number != 0) return Concat("#", block.entry.number);
  return (block.entry.kind == Allocation::kTensor ? "the tensor at " : "the memory at ") +
         DescribeAddress(block.entry.address);
}

std::string DescribeLaunch(const Snapshot& snapshot, const Pending& launch, size_t width) {
  const std::string stream = snapshot.StreamName(launch.stream);
  if (!launch.shape) return Concat(launch.kernel->name, " on ", stream);
  std::string text = symbols::DescribeLaunch(launch.kernel->name, *launch.shape, stream);
  if (!launch.arguments) return text;
  const auto describe = [&arguments = *launch.arguments, &snapshot, &launch](size_t i) {
    return i < arguments.size() ? DescribeArgument(snapshot, launch, i, arguments[i]) : "";
  };
  return text + DescribeArguments(launch.kernel->signature, describe,
                                  width - std::min(width, text.size()));
}

std::string DescribeNode(const Pending& launch) {
  return launch.graph != 0 ? Concat("kernel ", launch.node, " of graph ", launch.graph) : "";
}

std::vector<Group> GroupLaunches(const Snapshot& snapshot,
                                 const std::function<bool(const Pending&)>& is_wanted) {
  std::map<std::pair<std::string_view, Suspicion::Kind>, Group> by_kernel;
  const bool may_be_bad_pointer = MayBeABadPointer(snapshot);
  for (const Pending& launch : snapshot.pending) {
    if (is_wanted && !is_wanted(launch)) continue;
    Suspicion suspicion = Examine(snapshot, launch, may_be_bad_pointer);
    Group& group = by_kernel[{launch.kernel->name, suspicion.kind}];
    group = {group.count + launch.count, group.earliest ?: &launch, &launch, std::move(suspicion)};
  }
  std::vector<Group> groups;
  groups.reserve(by_kernel.size());
  for (auto& [key, group] : by_kernel) groups.push_back(std::move(group));
  std::ranges::sort(groups, std::greater(), [](const Group& group) {
    return std::pair(group.suspicion.kind, group.latest);
  });
  return groups;
}

uint64_t CountLaunches(std::span<const Group> groups) {
  uint64_t count = 0;
  for (const Group& group : groups) count += group.count;
  return count;
}

std::string ListGroups(const Snapshot& snapshot, std::span<const Group> groups,
                       const DescribeSite& describe_site) {
  std::string text;
  for (const auto& [count, earliest, latest, suspicion] : groups) {
    const std::string site = describe_site(latest->site, latest->kernel->mangled);
    std::string line = Concat(PadLeft(WithCommas(count), 9), "  ",
                              DescribeLaunch(snapshot, *latest, kLineWidth - 11));
    if (latest->graph != 0) line += ", " + DescribeNode(*latest);
    if (!site.empty()) line += ", from " + site;
    if (suspicion.kind != Suspicion::kNone) line += Concat("  [", suspicion.text, "]");
    text += "\n" + Printable(line);
  }
  return text;
}

}  // namespace mycudart::journal
