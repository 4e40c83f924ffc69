// What has changed from one summary to another. Both are in their JSON form, since a stored summary
// keeps its lines after the program has been built again.
#pragma once
#include <optional>

#include "cli/json.h"

namespace mycudart::cli {

class Difference {
 public:
  // Throws Json::exception if one is no summary.
  Difference(const Json& before, const Json& after);

  // The totals that have grown by more than that many percent, in words.
  std::vector<std::string> GrownBeyond(double percent) const;

  std::string AsText(bool shows_all) const;
  Json AsJson() const;

  struct Row {
    std::string name;
    std::string old_name;  // If its line has moved.
    std::optional<uint64_t> before;
    std::optional<uint64_t> after;
    bool is_size = false;
    bool is_gated = false;
  };

 private:
  std::vector<Row> totals_;
  std::vector<Row> kernels_;  // These have the largest change first.
  std::vector<Row> lines_;
  std::vector<Row> findings_;
};

}  // namespace mycudart::cli
