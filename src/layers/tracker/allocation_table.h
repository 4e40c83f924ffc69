// One of the journal's tables of allocations, and what finds its entries.
#pragma once
#include <deque>
#include <map>
#include <set>
#include <span>

#include "base/mutex.h"
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {

class AllocationTable {
 public:
  static AllocationTable& OfDriver();
  static AllocationTable& OfTensors();

  // It sets the times. The end of `context` frees the memory, unless that is null. One without a
  // number is left out if it lies at the start of another.
  void Add(journal::Allocation allocation, CUcontext context);

  // Those that start in the range. `began` is from before the driver's call, since another thread
  // may be given the address at once.
  void Free(uint64_t address, size_t size, journal::Time began, journal::Text site);
  void FreeAllOf(CUcontext context, journal::Text site);

  // A variable goes with its module or library.
  void AddVariable(uint64_t address, size_t size, const void* code);
  void FreeVariablesOf(const void* code);

 private:
  struct Live {
    journal::Allocation* entry;
    CUcontext context;
  };
  using Iterator = std::map<uint64_t, Live>::iterator;

  // The last `freed_kept` that were freed stay in the table, while there is room.
  AllocationTable(std::span<journal::Allocation> entries, uint64_t& used, uint64_t& lost,
                  size_t freed_kept)
      : entries_(entries), used_(used), lost_(lost), freed_kept_(freed_kept) {}

  Iterator Free(Iterator live, journal::Text site);
  journal::Allocation* TakeEntry();

  std::span<journal::Allocation> entries_;
  uint64_t& used_;
  uint64_t& lost_;
  size_t freed_kept_;
  Mutex mutex_;
  std::map<uint64_t, Live> live_;
  std::deque<journal::Allocation*> freed_;             // The oldest first.
  std::set<std::pair<uint64_t, uint64_t>> variables_;  // Handles of code, and addresses.
};

}  // namespace mycudart::layers::tracker
