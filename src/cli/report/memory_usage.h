// The memory that a process holds, by the site that allocated it.
#pragma once
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "cli/memory_rows.h"
#include "trace/process_model.h"

namespace mycudart::cli {

class MemoryUsage {
 public:
  struct Block {
    uint64_t size = 0;
    uint64_t number = 0;  // As in a trace's "#3". 0 for mapped memory.
    uint64_t site = 0;
    uint64_t context = 0;
    bool is_on_host = false;
    MemoryRow::Kind kind = MemoryRow::kAllocations;
  };

  using Holder = std::pair<uint64_t, MemoryRow::Kind>;  // The first is a site.

  struct Amount {
    uint64_t bytes = 0;
    uint64_t count = 0;
  };

  // To be called after the model has the event. Returns whether device memory has a new peak.
  bool Add(const trace::Event& event, const trace::ProcessModel& process);

  uint64_t on_device() const { return on_device_; }
  uint64_t peak() const { return peak_; }
  uint64_t peak_time() const { return peak_time_; }
  uint64_t pinned_peak() const { return pinned_peak_; }

  // Of device memory. While that stays at its peak, this is the time at which tensors held most.
  std::map<Holder, Amount> AtPeak() const;

  // What was never freed, even if the end of its context has then taken it along.
  std::vector<Block> Unfreed() const;

 private:
  using Blocks = std::map<uint64_t, Block>;  // By address.

  // Copying all sites at each new peak would be slow. So a site notes what it had at the latest
  // one only when it changes.
  struct Account {
    Amount now;
    Amount at_peak;
    uint64_t peak = 0;  // The number of the one that `at_peak` is for.
  };

  void AddTensor(const trace::Tensor& tensor);
  Amount& Change(const Block& block);
  Blocks::iterator Remove(Blocks::iterator block);

  Blocks live_;
  std::set<std::pair<uint64_t, uint64_t>> by_context_;  // And then by address.
  std::vector<Block> ended_;                     // With a context, since the latest allocation.
  std::unordered_map<uint64_t, Block> tensors_;  // By address.
  std::map<Holder, Account> accounts_;
  uint64_t in_tensors_ = 0;
  uint64_t in_tensors_at_peak_ = 0;
  uint64_t peaks_ = 0;
  uint64_t on_device_ = 0;
  uint64_t pinned_ = 0;
  uint64_t peak_ = 0;
  uint64_t peak_time_ = 0;
  uint64_t pinned_peak_ = 0;
};

}  // namespace mycudart::cli
