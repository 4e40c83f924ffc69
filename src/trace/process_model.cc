#include "trace/process_model.h"

#include "base/text.h"
#include "symbols/kernel_name.h"
#include "symbols/launch_text.h"

namespace mycudart::trace {

void ProcessModel::Apply(const Event& event, const View& view) {
  if (const auto* process = event.As<Process>()) {
    *this = {};
    name_ = process->name;
    lacks_kernels_ = (process->flags & Process::kSomeKernels) != 0;
    has_ids_ = (process->flags & Process::kHasIds) != 0;
  } else if (const auto* site = event.As<Site>()) {
    sites_[site->id] = {Concat(site->text, site->frames), site->unix_time};
  } else if (const auto* begin = event.As<RangeBegin>()) {
    if (open_ranges_.size() == kMostOpenRanges) open_ranges_.erase(open_ranges_.begin());
    open_ranges_[begin->id] = {std::string(begin->name), event.time, event.thread};
  } else if (const auto* range_end = event.As<RangeEnd>()) {
    auto range = open_ranges_.extract(range_end->id);
    ended_range_ = range ? std::optional(std::move(range.mapped())) : std::nullopt;
  } else if (const auto* definition = event.As<KernelDefinition>()) {
    Define(*definition, view);
  } else if (const auto* allocation = event.As<Allocation>()) {
    if ((allocation->flags & (Allocation::kMapped | Allocation::kStacks)) != 0) return;
    Allocate(*allocation);
    latest_[event.thread] = {event.time, allocations_};
  } else if (const auto* free = event.As<Free>()) {
    if (const auto block = blocks_.find(free->address); block != blocks_.end())
      block->second.freed_at = event.time;
  } else if (const auto* end = event.As<ContextEnd>()) {
    context_ends_[end->context].push_back(event.time);
  }
}

void ProcessModel::Define(const KernelDefinition& definition, const View& view) {
  std::vector<uint32_t> sizes(definition.sizes.size() / sizeof(uint32_t));
  definition.sizes.copy(reinterpret_cast<char*>(sizes.data()), sizes.size() * sizeof(uint32_t));
  const std::string mangled(definition.name);
  Kernel& kernel = kernels_[definition.id] = {symbols::ReadSignature(mangled, sizes), mangled,
                                              std::string(definition.image),
                                              definition.has_layout != 0, view.Shows(mangled)};
  if (!view.full) kernel.signature = Shortened(std::move(kernel.signature));
}

void ProcessModel::Allocate(const Allocation& allocation) {
  auto first = blocks_.lower_bound(allocation.address);
  if (first != blocks_.begin()) {
    const auto& [start, before] = *std::prev(first);
    if (allocation.address - start < before.size) --first;
  }
  const uint64_t end =
      allocation.address + std::min(allocation.size, UINT64_MAX - allocation.address);
  blocks_.erase(first, blocks_.lower_bound(end));
  allocations_ = has_ids_ ? allocation.number : allocations_ + 1;
  blocks_[allocation.address] = {allocation.size, allocations_, allocation.context,
                                 context_ends_[allocation.context].size()};
}

const ProcessModel::Kernel& ProcessModel::kernel(uint64_t id) const {
  // A recording that a full disk stopped may lack a definition from another thread.
  static const auto* const unknown = new Kernel{{"(unknown kernel)", {}}, "(unknown kernel)", ""};
  const auto found = kernels_.find(id);
  return found != kernels_.end() ? found->second : *unknown;
}

const ProcessModel::SiteText& ProcessModel::site(uint64_t id) const {
  static const auto* const unknown = new SiteText;
  const auto found = sites_.find(id);
  return found != sites_.end() ? found->second : *unknown;
}

std::string ProcessModel::Pointer(uint64_t address, uint64_t time) const {
  if (address == 0) return "null";
  if (const auto next = blocks_.upper_bound(address); next != blocks_.begin()) {
    const auto& [start, block] = *std::prev(next);
    if (const uint64_t offset = address - start; offset < block.size) {
      const std::vector<uint64_t>& ends = context_ends_.at(block.context);
      const bool has_ended = block.context_ends < ends.size() && ends[block.context_ends] < time;
      return symbols::DescribePointer(block.number, offset, block.freed_at < time || has_ended);
    }
  }
  return DescribeAddress(address);
}

std::string ProcessModel::Stream(uint64_t stream) {
  if (has_ids_ || stream == symbols::kPerThreadStream) return symbols::DescribeStream(stream);
  if (stream <= 1)
    return symbols::DescribeStream(symbols::kLegacyStream);  // 1 is cudaStreamLegacy.
  const size_t number = streams_.try_emplace(stream, streams_.size() + 1).first->second;
  return symbols::DescribeStream(symbols::IdOfStream(number));
}

std::string ProcessModel::Graph(uint64_t graph) {
  return Concat("graph ",
                has_ids_ ? graph : graphs_.try_emplace(graph, graphs_.size() + 1).first->second);
}

std::optional<uint64_t> ProcessModel::AllocatedSince(uint32_t thread, uint64_t time) const {
  const auto latest = latest_.find(thread);
  if (latest == latest_.end() || latest->second.time < time) return std::nullopt;
  return latest->second.number;
}

}  // namespace mycudart::trace
