// Who holds memory, as `debug`, `status` and a summary say it.
#pragma once
#include "cli/sites.h"

namespace mycudart::cli {

struct MemoryRow {
  enum Kind : uint8_t {
    kAllocations,
    kTensors,
    kPool,    // It has no line, since the one that made it grow need not be the one that uses it.
    kUnused,  // The same, for what PyTorch's cache holds beside its tensors.
    kStacks,
  };

  // "train.py:12", "CuPy's pool".
  std::string Holder() const;

  // "#3", "7 tensors", or nothing.
  std::string Contents() const;

  const char* KindName() const;

  Kind kind = kAllocations;
  Site site{};  // Of any one of them.
  bool is_on_host = false;
  uint64_t bytes = 0;
  uint64_t count = 0;
  uint64_t first_number = 0;  // As in a trace's "#3", if it is known.
};

class MemoryRows {
 public:
  // Allocations become a pool here, if their site says so.
  void Add(MemoryRow some);

  // With PyTorch's cache divided among its tensors.
  std::vector<MemoryRow> LargestFirst() const;

 private:
  std::map<std::tuple<MemoryRow::Kind, std::string, bool>, MemoryRow> rows_;
};

}  // namespace mycudart::cli
