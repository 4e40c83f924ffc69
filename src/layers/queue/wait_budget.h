// Whether queueing pays. It keeps a balance: each queued call earns about what a launch would have
// taken, and each wait for the queue costs its time. One rule thus covers a synchronisation after
// each launch, a GPU that sets the pace, threads that launch at once, and a worker without a CPU.
#pragma once
#include <algorithm>
#include <chrono>

namespace mycudart::layers::queue {

class WaitBudget {
 public:
  using Duration = std::chrono::nanoseconds;

  void CountCall() {
    balance_ = std::min(balance_ + kGain, kMostBalance);
    if (balance_ == kMostBalance) pause_ = {};
  }

  // Returns for how long calls should pass straight through, which as a rule is zero. That grows
  // with each failed try and with its loss, so that trying again costs next to nothing.
  Duration CountWait(Duration waited) {
    balance_ -= waited + kHandOver;
    if (balance_ >= Duration::zero()) return {};
    pause_ = std::clamp(std::max(2 * pause_, -20 * balance_), kShortestPause, kLongestPause);
    balance_ = kAllowance;
    return pause_;
  }

 private:
  static constexpr Duration kGain = std::chrono::microseconds(5);
  // After a wait, the driver's own data is in the other CPU's cache.
  static constexpr Duration kHandOver = std::chrono::microseconds(8);
  static constexpr Duration kAllowance = std::chrono::microseconds(200);
  // More than a full queue earns, since a synchronisation may have to wait for all of it.
  static constexpr Duration kMostBalance = std::chrono::milliseconds(10);
  static constexpr Duration kShortestPause = std::chrono::milliseconds(8);
  static constexpr Duration kLongestPause = std::chrono::milliseconds(500);

  Duration balance_ = kMostBalance / 10;
  Duration pause_{};
};

}  // namespace mycudart::layers::queue
