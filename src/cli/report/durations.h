#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>

namespace mycudart::cli {

// Keeps durations to 9 significant bits, so that its size does not grow with their number.
class Durations {
 public:
  void Add(uint64_t duration) {
    const int dropped_bits = std::max(static_cast<int>(std::bit_width(duration)) - 9, 0);
    ++counts_[duration >> dropped_bits << dropped_bits];
    ++count_;
    total_ += duration;
  }

  void Add(const Durations& others) {
    for (const auto& [duration, times] : others.counts_) counts_[duration] += times;
    count_ += others.count_;
    total_ += others.total_;
  }

  uint64_t count() const { return count_; }
  uint64_t total() const { return total_; }

  // The least duration that so many of all do not exceed.
  uint64_t Percentile(uint64_t percent) const {
    uint64_t seen = 0;
    for (const auto& [duration, times] : counts_) {
      seen += times;
      if (seen * 100 >= count_ * percent) return duration;
    }
    return 0;
  }

 private:
  uint64_t count_ = 0;
  uint64_t total_ = 0;
  std::map<uint64_t, uint64_t> counts_;  // By rounded duration.
};

}  // namespace mycudart::cli
