// From what was blamed to what is worth telling.
#pragma once
#include <functional>

#include "cli/report/idle_analysis.h"

namespace mycudart::cli {

class Findings {
 public:
  // Adds a process's. `line_of` turns its sites into text.
  void Add(const IdleAnalysis& analysis, const std::function<std::string(uint64_t site)>& line_of);

  // Those with enough time at stake, the most first.
  std::vector<Finding> Rank(const Summary& summary) const;

 private:
  // All sites that come to one line.
  struct Entry {
    IdleAnalysis::Blame blame;
    std::string previous_line;
    std::string wait_line;
  };

  static Finding Describe(Cause cause, const std::string& line, const Entry& entry);
  std::optional<Finding> DescribeLaunchBound() const;

  std::map<std::pair<Cause, std::string>, Entry> entries_;
};

}  // namespace mycudart::cli
