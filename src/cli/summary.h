// The tables of `mycudart report --summary`.
#pragma once
#include <map>
#include <ostream>

#include "trace/process_model.h"

namespace mycudart::cli {

class Summary {
 public:
  explicit Summary(trace::View view) : view_(std::move(view)) {}
  void Add(const trace::Event& event);

  // Returns whether there was anything to print.
  bool Print(std::ostream& out) const;

 private:
  // Keeps durations to 9 significant bits, so that its size does not grow with their number.
  struct Row {
    void Add(uint64_t duration);
    uint64_t Percentile(uint64_t percent) const;

    std::string label;
    uint64_t count = 0;
    uint64_t total = 0;
    std::map<uint64_t, uint64_t> counts;  // By rounded duration.
  };
  using Table = std::map<std::string, Row, std::less<>>;  // By full name.

  static void Add(Table& table, std::string_view name, std::string_view label, uint64_t duration);
  static void Print(std::ostream& out, std::string_view heading, const Table& table);

  trace::View view_;
  std::unordered_map<uint32_t, trace::ProcessModel> processes_;
  Table gpu_;
  Table launches_;
  Table calls_;
};

}  // namespace mycudart::cli
