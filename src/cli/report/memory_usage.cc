#include "cli/report/memory_usage.h"

#include <utility>

namespace mycudart::cli {

bool MemoryUsage::Add(const trace::Event& event, const trace::ProcessModel& process) {
  if (const auto* free = event.As<trace::Free>()) {
    auto block = live_.lower_bound(free->address);
    while (block != live_.end() && block->first - free->address < std::max<uint64_t>(free->size, 1))
      block = Remove(block);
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
  live_[allocation->address] = {allocation->size, is_mapped ? 0 : process.allocations(),
                                allocation->site, allocation->context, is_on_host};
  by_context_.emplace(allocation->context, allocation->address);
  if (is_on_host) {
    pinned_peak_ = std::max(pinned_peak_, pinned_ += allocation->size);
    return false;
  }
  Amount& amount = Change(allocation->site);
  amount = {amount.bytes + allocation->size, amount.count + 1};
  on_device_ += allocation->size;
  if (on_device_ <= peak_) return false;
  peak_ = on_device_;
  peak_time_ = event.time;
  return true;
}

MemoryUsage::Amount& MemoryUsage::Change(uint64_t site) {
  Account& account = accounts_[site];
  if (std::exchange(account.peak, peak_) != peak_) account.at_peak = account.now;
  return account.now;
}

MemoryUsage::Blocks::iterator MemoryUsage::Remove(Blocks::iterator block) {
  const uint64_t size = block->second.size;
  if (block->second.is_on_host) {
    pinned_ -= size;
  } else {
    Amount& amount = Change(block->second.site);
    amount = {amount.bytes - size, amount.count - 1};
    on_device_ -= size;
  }
  by_context_.erase({block->second.context, block->first});
  return live_.erase(block);
}

std::map<uint64_t, MemoryUsage::Amount> MemoryUsage::AtPeak() const {
  std::map<uint64_t, Amount> amounts;
  for (const auto& [site, account] : accounts_) {
    const Amount& amount = account.peak == peak_ ? account.at_peak : account.now;
    if (amount.count != 0) amounts[site] = amount;
  }
  return amounts;
}

std::vector<MemoryUsage::Block> MemoryUsage::Unfreed() const {
  std::vector<Block> blocks = ended_;
  for (const auto& [address, block] : live_) blocks.push_back(block);
  return blocks;
}

}  // namespace mycudart::cli
