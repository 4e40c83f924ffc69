// What the queue did not do, for the summary at exit.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/mutex.h"

namespace mycudart::layers::queue {

// What became of a call: it was queued, or else why not.
enum class Admission : uint8_t {
  kQueued,
  kOff,
  kNew,
  kUnsuited,
  kCapture,
  kOtherThread,
  kSparse,
  kOneCpu,
  kBusyCpus,
  kSlower,
  kCount,
};

class QueueStats {
 public:
  void CountPassed(Admission why) {
    passed_[static_cast<size_t>(why)].fetch_add(1, std::memory_order_relaxed);
  }

  // `function` has to last as long as the process.
  void CountWait(std::string_view function);

  // Up to three lines. None for a process that has given `--fast` nothing to do.
  void Print();

 private:
  std::array<std::atomic<uint64_t>, static_cast<size_t>(Admission::kCount)> passed_{};
  Mutex mutex_;
  std::map<std::string_view, uint64_t> waits_;
};

}  // namespace mycudart::layers::queue
