// Writing launches into the journal. As a rule that takes no lock, and no call into the driver.
#pragma once
#include <cstring>

#include "base/processor.h"
#include "layers/captures.h"
#include "layers/launch.h"
#include "layers/tracker/assertions.h"
#include "layers/tracker/report.h"
#include "layers/tracker/site.h"
#include "layers/tracker/stacks.h"
#include "layers/tracker/streams.h"

namespace mycudart::layers::tracker {

// A kernel's text has its layout only once the driver has accepted a launch of it. Asking sooner
// could load the kernel, or fail.
journal::Text NameOf(KernelRecord* kernel) noexcept;
[[gnu::cold]] journal::Text AddLayout(KernelRecord& kernel) noexcept;
[[gnu::cold]] journal::Text NoteFirstLaunch(KernelRecord& kernel) noexcept;

// Notes whose kernel it is, from the code that launches or captures it.
[[gnu::cold]] void NoteLauncher(KernelRecord& kernel) noexcept;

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

struct GraphLaunch {
  CUstream stream = nullptr;
  uint32_t number = 1;
  std::array<uint64_t, 3> words = {0, 0, 1};  // See journal::Launch::GraphWord.
  bool is_first = false;
};

// What is written before the driver's call, and what is added once it has accepted the launch.
inline void PutSubject(journal::Launch& slot, const KernelLaunch& launch) {
  const journal::Text text = launch.kernel != nullptr ? launch.kernel->journal_text.load() : 0;
  Put(slot.kernel, text ?: NameOf(launch.kernel));
  Put(slot.graph, 0);
  PutShape(slot, launch.config);
}
inline void PutRest(journal::Launch& slot, const KernelLaunch& launch) {
  if (launch.kernel == nullptr) return;
  journal::Text text = launch.kernel->journal_text;
  if (text == 0) text = NoteFirstLaunch(*launch.kernel);
  Put(slot.kernel, text);
  PutArguments(slot, text, launch.arguments, launch.extra);
}

inline void PutSubject(journal::Launch& slot, const GraphLaunch& launch) {
  Put(slot.kernel, 0);
  Put(slot.graph, launch.number);
  for (size_t i = 0; i < launch.words.size(); ++i) Put(slot.arguments[i], launch.words[i]);
}
inline void PutRest(journal::Launch& /*slot*/, const GraphLaunch& launch) {
  if (launch.is_first) NoteStacks();
}

// For a launch that loses its slot.
void KeepIfUnfinished(const journal::Launch& old);

// Whether each launch waits for its kernel. It then has either finished, or returns that kernel's
// fault, unless there was one already.
inline constinit std::atomic<bool> launches_block{false};
[[gnu::cold]] bool HasFaulted();

// A launch is in the journal before the driver gets it, since the call may never return. One that
// goes into a graph is left out.
template <typename Launch>
class LaunchEntry {
 public:
  [[gnu::always_inline]] LaunchEntry(const Launch& launch, StreamRecord& stream)
      : launch_(launch), stream_(stream) {
    if (IsCaptureSeen(launch.stream) || (Blocks() && HasFaulted())) [[unlikely]]
      return;
    number_ = journal::Increment(TheJournal().header.launches);
    slot_ = &SlotOf(number_);
    if (Get(slot_->number) != 0) KeepIfUnfinished(*slot_);
    Put(slot_->number, 0);
    Put(slot_->time, journal::kInCall);
    Put(slot_->stream, stream.index());
    Put(slot_->thread, ThisThread());
    Put(slot_->site, FindSite());
    PrepareToWrite(&SlotOf(number_ + 1), 128);
    MarkIfItAsserts(number_);
    PutSubject(*slot_, launch);
    Put(slot_->number, number_);
  }

  // Takes the result of the driver's call, and returns it.
  CUresult End(CUresult result) {
    if (slot_ == nullptr) return result;
    MarkIfItAsserts(0);
    if (Blocks() ? IsDeviceFault(result) : result == CUDA_SUCCESS) {
      Complete();
      if (result != CUDA_SUCCESS) ReportFault(Translate(result), /*is_certain=*/true);
    } else {
      if (HasSlot()) Put(slot_->number, 0);
      if constexpr (std::is_same_v<Launch, KernelLaunch>) {
        if (result == CUDA_ERROR_OUT_OF_MEMORY && IsDebugging()) NoteShortageOfStacks(launch_);
      }
    }
    return result;
  }

 private:
  static bool Blocks() { return launches_block.load(std::memory_order_relaxed); }

  static journal::Launch& SlotOf(uint64_t number) {
    return TheJournal().launches[number % TheJournal().launches.size()];
  }

  // While the call was blocked, other threads may have taken it.
  bool HasSlot() const { return Get(slot_->number) == number_; }

  void MarkIfItAsserts([[maybe_unused]] uint64_t running) const {
    if constexpr (std::is_same_v<Launch, KernelLaunch>) {
      if (IsDebugging() && launch_.kernel != nullptr && HasAssertions(*launch_.kernel)) [[unlikely]]
        MarkRunning(launch_.stream, stream_.index(), running);
    }
  }

  void Complete() {
    const journal::Time now = Now();
    stream_.latest.store(now, std::memory_order_relaxed);
    if (HasSlot()) [[likely]] {
      PutRest(*slot_, launch_);
      return Put(slot_->time, now);
    }
    journal::Launch displaced{};
    displaced.time = now;
    displaced.stream = stream_.index();
    PutSubject(displaced, launch_);
    KeepIfUnfinished(displaced);
  }

  const Launch& launch_;
  StreamRecord& stream_;
  uint64_t number_ = 0;
  journal::Launch* slot_ = nullptr;
};

}  // namespace mycudart::layers::tracker
