// From what was blamed to what is worth telling.
#pragma once
#include <functional>

#include "cli/report/advice.h"

namespace mycudart::cli {

class Findings {
 public:
  // Adds a process's. `site_of` looks up its sites.
  void Add(const IdleAnalysis& analysis, const std::function<const Site&(uint64_t id)>& site_of);

  // Those with enough time at stake, the most first.
  std::vector<Finding> Rank(const Summary& summary) const;

 private:
  struct Entry : Case {
    uint64_t most = 0;  // Of any one site.
  };

  std::optional<Finding> SumUpLaunchBound() const;

  std::map<std::pair<Cause, std::string>, Entry> entries_;
  IdleAnalysis::LaunchShare launch_share_;
};

}  // namespace mycudart::cli
