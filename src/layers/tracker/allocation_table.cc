#include "layers/tracker/allocation_table.h"

#include <utility>

#include "base/processor.h"
#include "driver/mirror.h"

namespace mycudart::layers::tracker {

AllocationTable& AllocationTable::OfDriver() {
  journal::Header& header = TheJournal().header;
  static auto* const table = new AllocationTable(TheJournal().allocations, header.allocations,
                                                 header.lost_allocations, /*freed_kept=*/1024);
  return *table;
}

// A tensor is often freed while the launches that use it are still to run.
AllocationTable& AllocationTable::OfTensors() {
  journal::Header& header = TheJournal().header;
  static auto* const table = new AllocationTable(TheJournal().tensors, header.tensors,
                                                 header.lost_tensors, /*freed_kept=*/4096);
  return *table;
}

void AllocationTable::Add(journal::Allocation allocation, CUcontext context) {
  const std::scoped_lock lock(mutex_);
  auto place = live_.lower_bound(allocation.address);
  if (place != live_.end() && place->first == allocation.address) {
    if (allocation.number == 0 && place->second.entry->size >= allocation.size) return;
    place = Free(place, 0);
  }
  journal::Allocation* entry = TakeEntry();
  if (entry == nullptr) return;
  const uint64_t size = std::exchange(allocation.size, 0);
  allocation.allocated = Tick();
  Put(entry->size, 0);
  journal::Overwrite(*entry, allocation);
  Put(entry->size, size);
  live_.emplace_hint(place, allocation.address, Live{entry, context});
}

void AllocationTable::Free(uint64_t address, size_t size, journal::Time began, journal::Text site) {
  const std::scoped_lock lock(mutex_);
  for (auto it = live_.lower_bound(address); it != live_.end() && it->first - address < size;)
    it = it->second.entry->allocated <= began ? Free(it, site) : std::next(it);
}

void AllocationTable::FreeAllOf(CUcontext context, journal::Text site) {
  const std::scoped_lock lock(mutex_);
  for (auto it = live_.begin(); it != live_.end();)
    it = it->second.context == context ? Free(it, site) : std::next(it);
}

void AllocationTable::AddVariable(uint64_t address, size_t size, const void* code) {
  Add({.address = address, .size = size}, nullptr);
  const std::scoped_lock lock(mutex_);
  variables_.emplace(Address(code), address);
}

void AllocationTable::FreeVariablesOf(const void* code) {
  const std::scoped_lock lock(mutex_);
  auto it = variables_.lower_bound({Address(code), 0});
  for (; it != variables_.end() && it->first == Address(code); it = variables_.erase(it)) {
    const auto live = live_.find(it->second);
    if (live != live_.end() && live->second.entry->number == 0) Free(live, 0);
  }
}

AllocationTable::Iterator AllocationTable::Free(Iterator live, journal::Text site) {
  Put(live->second.entry->free_site, site);
  Put(live->second.entry->freed, Tick());
  freed_.push_back(live->second.entry);
  return live_.erase(live);
}

journal::Allocation* AllocationTable::TakeEntry() {
  const uint64_t used = Get(used_);
  if (freed_.size() <= freed_kept_ && used < entries_.size()) {
    Put(used_, used + 1);
    return &entries_[used];
  }
  if (freed_.empty()) {
    journal::Increment(lost_);
    return nullptr;
  }
  journal::Allocation* oldest = freed_.front();
  freed_.pop_front();
  if (!freed_.empty()) PrepareToWrite(freed_.front(), sizeof *oldest);
  return oldest;
}

}  // namespace mycudart::layers::tracker
