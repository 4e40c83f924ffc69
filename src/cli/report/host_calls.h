// What the host has done lately, kept until the GPU's records have caught up with it.
#pragma once
#include <deque>
#include <set>
#include <string>

#include "cli/report/ranges.h"

namespace mycudart::cli {

// A smaller pageable copy takes no longer than a pinned one.
inline bool IsSlowCopy(const trace::Transfer& transfer) {
  return transfer.IsPageable() && transfer.bytes >= 64 << 10;
}

struct HostCall {
  enum Kind : uint8_t {
    kOther,       // A launch, an asynchronous copy, a load.
    kWait,        // For the GPU, by a synchronisation or a blocking copy.
    kPageable,    // A large copy, which waits too.
    kAllocation,  // Or a free, which waits too.
  };

  uint64_t start;
  uint64_t end;
  const char* name;
  uint32_t thread;
  uint32_t site;
  uint32_t correlation;
  uint32_t highest_correlation;  // Of this call and all before it.
  Ranges::Stack ranges;
  Kind kind;
};

class HostCalls {
 public:
  using Iterator = std::deque<HostCall>::const_iterator;

  // Takes launches, the driver's calls and samples.
  void Add(const trace::Event& event, const Ranges& ranges);

  // Nothing will be asked about the time before that.
  void ForgetBefore(uint64_t time);

  Iterator begin() const { return calls_.begin(); }
  Iterator end() const { return calls_.end(); }

  // These return end() if there is none.
  Iterator Find(uint32_t correlation) const;
  Iterator FirstToEndAfter(uint64_t time) const;

  // The line at which samples found the thread for most of `from` to `to`, or 0. It has made no
  // call since `since`.
  uint32_t SampledSite(uint32_t thread, uint64_t since, uint64_t from, uint64_t to) const;

 private:
  struct Sample {
    uint64_t time;
    uint32_t site;
  };

  void Forget(ptrdiff_t count);

  std::deque<HostCall> calls_;
  uint64_t forgotten_ = 0;
  // A call that took long is recorded after other threads' later ones. Its place, by correlation
  // id.
  std::map<uint32_t, uint64_t> overtaken_;
  std::map<uint32_t, std::deque<Sample>> samples_;  // By thread.
  std::set<std::string, std::less<>> names_;
};

}  // namespace mycudart::cli
