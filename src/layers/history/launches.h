// Writing launches into the journal. As a rule that takes no lock, and no call into the driver.
#pragma once
#include <cstring>

#include "base/cpu_x86_64.h"
#include "layers/history/site.h"
#include "layers/history/streams.h"
#include "layers/kernels.h"

namespace mycudart::layers::history {

// A kernel's text has its layout only once the driver has accepted a launch of it. Asking sooner
// could load the kernel, or fail.
journal::Text NameOf(KernelRecord* kernel) noexcept;
[[gnu::cold]] journal::Text AddLayout(KernelRecord& kernel) noexcept;

// For a launch that the driver has accepted, and whose arguments are therefore all there.
void PutArguments(journal::Launch& slot, journal::Text kernel, void** arguments, void** extra);

inline void PutShape(journal::Launch& slot, const CUlaunchConfig& config) {
  Put(slot.grid[0], config.gridDimX);
  Put(slot.grid[1], config.gridDimY);
  Put(slot.grid[2], config.gridDimZ);
  Put(slot.block[0], config.blockDimX);
  Put(slot.block[1], config.blockDimY);
  Put(slot.block[2], config.blockDimZ);
  Put(slot.shared_bytes, config.sharedMemBytes);
}

// A launch is in the journal before the driver gets it, since the call may never return.
class LaunchEntry {
 public:
  explicit LaunchEntry(StreamRecord& stream)
      : stream_(stream),
        number_(journal::Increment(TheJournal().header.launches)),
        slot_(SlotOf(number_)) {
    if (Get(slot_.number) != 0) KeepIfUnfinished(slot_);
    Put(slot_.number, 0);
    Put(slot_.time, journal::kInCall);
    Put(slot_.stream, stream.index());
    Put(slot_.thread, ThisThread());
    Put(slot_.site, FindSite());
    PrepareToWrite(&SlotOf(number_ + 1), 128);
  }

  uint64_t number() const { return number_; }

  // `fill` is given the slot.
  CUresult Submit(const auto& fill, const auto& call) {
    fill(slot_);
    Put(slot_.number, number_);
    return call();
  }

  // One of these two follows. While the call was blocked, other threads may have taken the slot.
  void Withdraw() {
    if (Get(slot_.number) == number_) Put(slot_.number, 0);
  }
  void Complete(const auto& fill, const auto& fill_rest) {
    const journal::Time now = Now();
    stream_.latest.store(now, std::memory_order_relaxed);
    if (Get(slot_.number) == number_) [[likely]] {
      fill_rest(slot_);
      return Put(slot_.time, now);
    }
    journal::Launch displaced{};
    displaced.time = now;
    displaced.stream = stream_.index();
    fill(displaced);
    KeepIfUnfinished(displaced);
  }

 private:
  static journal::Launch& SlotOf(uint64_t number) {
    return TheJournal().launches[number % TheJournal().launches.size()];
  }
  static void KeepIfUnfinished(const journal::Launch& old);

  StreamRecord& stream_;
  const uint64_t number_;
  journal::Launch& slot_;
};

}  // namespace mycudart::layers::history
