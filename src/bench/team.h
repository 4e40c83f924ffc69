// Lasting processes of one contender. Processes differ by themselves, so a contender has several,
// which take its turns in rotation.
#pragma once
#include <algorithm>
#include <deque>

#include "bench/worker.h"

namespace mycudart::bench {

class Team {
 public:
  Team(const std::vector<std::string>& command, size_t size) {
    while (workers_.size() < size) workers_.emplace_back(command, /*quiet=*/true);
  }
  // Each may take seconds to end, so they do it together.
  ~Team() { std::ranges::for_each(workers_, &Worker::Dismiss); }

  // The two halves of asking all of them at once. Hear is negative unless they agree.
  void Tell(const std::string& request) const {
    for (const Worker& worker : workers_) worker.Tell(request);
  }
  double Hear() const {
    const double first = workers_.front().Hear();
    bool agree = true;
    for (size_t i = 1; i < workers_.size(); ++i) agree &= workers_[i].Hear() == first;
    return agree ? first : -1;
  }

  double Play(const std::string& workload) {
    return workers_[turns_++ % workers_.size()].Ask(workload);
  }

 private:
  std::deque<Worker> workers_;
  size_t turns_ = 0;
};

}  // namespace mycudart::bench
