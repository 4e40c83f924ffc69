// What is held, stream by stream, and when it goes to the driver. The caller does the locking.
#pragma once
#include <chrono>
#include <utility>

#include "layers/batch/graphs.h"

namespace mycudart::layers::batch {

enum class Verdict : uint8_t {
  kHeld,
  // The caller is to launch it. Whatever has to come before it has been submitted.
  kLaunch,
  kLaunchAndRemember,  // And if that succeeds, to tell accepted(): its like can then be held.
};

class PendingLaunches {
 public:
  using Clock = std::chrono::steady_clock;

  explicit PendingLaunches(Clock::duration longest_wait) : longest_wait_(longest_wait) {}
  Clock::duration longest_wait() const { return longest_wait_; }

  // Also submits whatever has to come before this launch.
  Verdict Hold(const Target& target, CUfunction function, const CUlaunchConfig& config,
               void** arguments);
  AcceptedLaunches& accepted() { return accepted_; }

  bool empty() const { return holding_ == 0; }
  void SubmitAll();

  // Submits what has waited for the longest time allowed. Returns when to call this again.
  Clock::time_point SubmitOverdue();

  // The error of the first held launch that has failed since the last call.
  Status TakeFailure() { return std::exchange(failure_, cudaSuccess); }
  bool has_failure() const { return !failure_.ok(); }

  // Drops all that refers to a function, after submitting what is held.
  void Forget();

 private:
  struct Stream {
    Target target;
    Sequence held;
    Clock::time_point since;  // When the first was held.

    // After a batch that gained nothing, launches pass by for a while, and longer each time.
    unsigned pause = 0;
    unsigned passing = 0;
  };

  Stream* FindStream(const Target& target);
  bool Add(Stream& stream, const HoldableKernel& kernel, const CUlaunchConfig& config,
           void** arguments);
  void Submit(Stream& stream, bool late = false);
  Status Launch(Stream& stream);

  const Clock::duration longest_wait_;
  std::vector<Stream> streams_;
  size_t holding_ = 0;  // Streams that have launches held.
  size_t next_reused_ = 0;
  AcceptedLaunches accepted_;
  Graphs graphs_;
  Status failure_ = cudaSuccess;
};

}  // namespace mycudart::layers::batch
