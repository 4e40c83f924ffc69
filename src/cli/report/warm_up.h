// Where a process's warm-up ends.
#pragma once
#include <cstdint>
#include <vector>

namespace mycudart::cli {

// A program warms up for as long as it does things for the first time: launches a kernel or a
// graph, or holds more memory than ever. After the first third of its launches, that is just new
// work.
class WarmUp {
 public:
  void NoteLaunch() { ++launches_; }

  void NoteFirst(uint64_t time) {
    // Close neighbours share an entry, so that a program with endless firsts makes few.
    if (firsts_.size() >= 2 && launches_ - firsts_.end()[-2].launches <= launches_ / 100)
      firsts_.pop_back();
    firsts_.push_back({launches_, time});
  }

  // 0 if there is no warm-up.
  uint64_t End() const {
    uint64_t end = 0;
    for (const auto& [launches, time] : firsts_) {
      if (launches != 0 && 3 * launches <= launches_) end = time;
    }
    return end;
  }

 private:
  struct First {
    uint64_t launches;
    uint64_t time;
  };

  uint64_t launches_ = 0;
  std::vector<First> firsts_;
};

}  // namespace mycudart::cli
