#include "cli/memory_rows.h"

#include <algorithm>

#include "base/text.h"
#include "cli/frameworks.h"

namespace mycudart::cli {

std::string MemoryRow::Holder() const {
  const std::string label = site.Label();
  if (kind == kPool) return site.pool;
  if (kind == kUnused) return Concat("unused in ", site.pool);
  if (kind == kStacks) return Concat("kernels' stacks", label.empty() ? "" : ", since " + label);
  return label.empty() ? "an unknown line" : label;
}

std::string MemoryRow::Contents() const {
  if (kind == kUnused || kind == kStacks) return {};
  if (kind == kTensors) return Count(count, "tensor", "tensors");
  return count == 1 && first_number != 0 ? Concat("#", first_number)
                                         : Count(count, "allocation", "allocations");
}

const char* MemoryRow::KindName() const {
  constexpr const char* kNames[] = {"allocations", "tensors", "pool", "unused", "stacks"};
  return kNames[kind];
}

void MemoryRows::Add(MemoryRow some) {
  if (some.kind == MemoryRow::kAllocations && !some.site.pool.empty()) {
    some.kind = MemoryRow::kPool;
    some.site = Site{.pool = some.site.pool};
  }
  const auto [known, is_new] = rows_.try_emplace({some.kind, some.Holder(), some.is_on_host}, some);
  if (is_new) return;
  MemoryRow& row = known->second;
  row.bytes += some.bytes;
  row.count += some.count;
  if (row.first_number == 0 || some.first_number < row.first_number)
    row.first_number = some.first_number;
}

std::vector<MemoryRow> MemoryRows::LargestFirst() const {
  std::vector<MemoryRow> rows;
  rows.reserve(rows_.size());
  uint64_t in_tensors = 0;
  for (const auto& [key, row] : rows_) {
    rows.push_back(row);
    if (row.kind == MemoryRow::kTensors) in_tensors += row.bytes;
  }
  for (MemoryRow& row : rows) {
    if (in_tensors == 0 || row.kind != MemoryRow::kPool || row.site.pool != kPyTorchsCache)
      continue;
    row.kind = MemoryRow::kUnused;
    row.bytes -= std::min(row.bytes, in_tensors);
  }
  std::erase_if(rows, [](const MemoryRow& row) { return row.bytes == 0; });
  std::ranges::stable_sort(rows, std::greater(), &MemoryRow::bytes);
  return rows;
}

}  // namespace mycudart::cli
