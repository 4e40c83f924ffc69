#include "cli/report/memory_usage.h"

#include <utility>

namespace mycudart::cli {

bool MemoryUsage::Add(const trace::Event& event, const trace::ProcessModel& process) {
  if (const auto* free = event.As<trace::Free>()) {
    auto block = live_.lower_bound(free->address);
    while (block != live_.end() && block->first - free->address < std::max<uint64_t>(free->size, 1))
      block = Remove(block);
  } else if (const auto* tensor = event.As<trace::Tensor>()) {
    AddTensor(*tensor);
  } else if (const auto* end = event.As<trace::ContextEnd>()) {
    auto next = by_context_.lower_bound({end->context, 0});
    while (next != by_context_.end() && next->first == end->context) {
      const auto block = live_.find(next++->second);
      ended_.push_back(block->second);
      Remove(block);
    }
  }
  const auto* allocation = event.As<trace::Allocation>();
  if (allocation == nullptr) return false;

  ended_.clear();
  // It was freed in a way that is not seen, such as by a graph.
  if (const auto old = live_.find(allocation->address); old != live_.end()) Remove(old);
  const bool is_on_host = (allocation->flags & trace::Allocation::kOnHost) != 0;
  const bool is_mapped = (allocation->flags & trace::Allocation::kMapped) != 0;
  const bool is_stacks = (allocation->flags & trace::Allocation::kStacks) != 0;
  const Block& block = live_[allocation->address] = {
      allocation->size, is_mapped || is_stacks ? 0 : process.allocations(),
      allocation->site, allocation->context,
      is_on_host,       is_stacks ? MemoryRow::kStacks : MemoryRow::kAllocations};
  by_context_.emplace(allocation->context, allocation->address);
  if (is_on_host) {
    pinned_peak_ = std::max(pinned_peak_, pinned_ += allocation->size);
    return false;
  }
  Amount& amount = Change(block);
  amount = {amount.bytes + allocation->size, amount.count + 1};
  on_device_ += allocation->size;
  if (on_device_ <= peak_) return false;
  peak_ = on_device_;
  peak_time_ = event.time;
  in_tensors_at_peak_ = in_tensors_;
  ++peaks_;
  return true;
}

void MemoryUsage::AddTensor(const trace::Tensor& tensor) {
  if (const auto old = tensors_.extract(tensor.address)) {
    Amount& amount = Change(old.mapped());
    amount = {amount.bytes - old.mapped().size, amount.count - 1};
    in_tensors_ -= old.mapped().size;
  }
  if (tensor.size == 0) return;
  Amount& amount =
      Change(tensors_[tensor.address] = {
                 .size = tensor.size, .site = tensor.site, .kind = MemoryRow::kTensors});
  amount = {amount.bytes + tensor.size, amount.count + 1};
  in_tensors_ += tensor.size;
  if (on_device_ < peak_ || in_tensors_ <= in_tensors_at_peak_) return;
  in_tensors_at_peak_ = in_tensors_;
  ++peaks_;
}

MemoryUsage::Amount& MemoryUsage::Change(const Block& block) {
  Account& account = accounts_[{block.site, block.kind}];
  if (std::exchange(account.peak, peaks_) != peaks_) account.at_peak = account.now;
  return account.now;
}

MemoryUsage::Blocks::iterator MemoryUsage::Remove(Blocks::iterator block) {
  const uint64_t size = block->second.size;
  if (block->second.is_on_host) {
    pinned_ -= size;
  } else {
    Amount& amount = Change(block->second);
    amount = {amount.bytes - size, amount.count - 1};
    on_device_ -= size;
  }
  by_context_.erase({block->second.context, block->first});
  return live_.erase(block);
}

std::map<MemoryUsage::Holder, MemoryUsage::Amount> MemoryUsage::AtPeak() const {
  std::map<Holder, Amount> amounts;
  for (const auto& [holder, account] : accounts_) {
    const Amount& amount = account.peak == peaks_ ? account.at_peak : account.now;
    if (amount.count != 0) amounts[holder] = amount;
  }
  return amounts;
}

std::vector<MemoryUsage::Block> MemoryUsage::Unfreed() const {
  std::vector<Block> blocks = ended_;
  for (const auto& [address, block] : live_) blocks.push_back(block);
  for (const auto& [address, tensor] : tensors_) blocks.push_back(tensor);
  std::erase_if(blocks, [](const Block& block) { return block.kind == MemoryRow::kStacks; });
  return blocks;
}

}  // namespace mycudart::cli
