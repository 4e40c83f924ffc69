#include "trace/process_model.h"

#include "base/demangle.h"
#include "base/text.h"

namespace mycudart::trace {

void ProcessModel::Apply(const Event& event, const View& view) {
  if (const auto* process = std::get_if<Process>(&event.record)) {
    *this = {};
    name_ = process->name;
  } else if (const auto* definition = std::get_if<KernelDefinition>(&event.record)) {
    Define(*definition, view);
  } else if (const auto* allocation = std::get_if<Allocation>(&event.record)) {
    Allocate(*allocation);
    latest_[event.thread] = {event.time, allocations_};
  } else if (const auto* free = std::get_if<Free>(&event.record)) {
    if (const auto block = blocks_.find(free->address); block != blocks_.end())
      block->second.freed_at = event.time;
  } else if (const auto* end = std::get_if<ContextEnd>(&event.record)) {
    for (auto& [address, block] : blocks_) {
      if (block.context == end->context) block.freed_at = std::min(block.freed_at, event.time);
    }
  }
}

void ProcessModel::Define(const KernelDefinition& definition, const View& view) {
  std::vector<uint32_t> sizes(definition.sizes.size() / sizeof(uint32_t));
  definition.sizes.copy(reinterpret_cast<char*>(sizes.data()), sizes.size() * sizeof(uint32_t));
  const std::string mangled(definition.name);
  Kernel& kernel =
      kernels_[definition.id] = {ReadSignature(mangled, sizes), "", std::string(definition.image),
                                 definition.has_layout != 0, NameMatches(mangled, view.kernel)};
  kernel.full_name = Demangle(mangled);
  if (view.full) return;
  kernel.signature.name = Shorten(kernel.signature.name);
  for (auto& parameter : kernel.signature.parameters)
    parameter.type_name = Shorten(parameter.type_name);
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
  blocks_[allocation.address] = {allocation.size, ++allocations_, allocation.context};
}

const ProcessModel::Kernel& ProcessModel::kernel(uint64_t id) const {
  // A recording that a full disk stopped may lack a definition from another thread.
  static const auto* const unknown = new Kernel{{"(unknown kernel)", {}}, "(unknown kernel)", ""};
  const auto found = kernels_.find(id);
  return found != kernels_.end() ? found->second : *unknown;
}

std::string ProcessModel::Pointer(uint64_t address, uint64_t time) const {
  if (address == 0) return "null";
  if (const auto next = blocks_.upper_bound(address); next != blocks_.begin()) {
    const auto& [start, block] = *std::prev(next);
    if (const uint64_t offset = address - start; offset < block.size) {
      return Concat("#", block.number, offset != 0 ? Concat("+", offset) : "",
                    block.freed_at < time ? " (freed)" : "");
    }
  }
  return DescribeAddress(address);
}

std::string ProcessModel::Stream(uint64_t handle) {
  if (handle <= 1) return "stream 0";  // 1 is cudaStreamLegacy.
  if (handle == kPerThreadStream) return "per-thread stream";
  return Concat("stream ", streams_.try_emplace(handle, streams_.size() + 1).first->second);
}

std::string ProcessModel::Graph(uint64_t handle) {
  return Concat("graph ", graphs_.try_emplace(handle, graphs_.size() + 1).first->second);
}

std::optional<uint64_t> ProcessModel::AllocatedSince(uint32_t thread, uint64_t time) const {
  const auto latest = latest_.find(thread);
  if (latest == latest_.end() || latest->second.time < time) return std::nullopt;
  return latest->second.number;
}

}  // namespace mycudart::trace
