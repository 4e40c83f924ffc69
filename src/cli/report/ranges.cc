#include "cli/report/ranges.h"

#include <set>

namespace mycudart::cli {
namespace {

// These bound the memory for a program whose names never repeat, or whose ranges never end.
constexpr size_t kMostRangeNames = 4096;
constexpr size_t kMostStacks = 1 << 16;
constexpr size_t kDeepestStack = 128;

}  // namespace

std::string WithoutNumbers(std::string_view name) {
  std::string text;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || !text.ends_with('#')) text += is_digit ? '#' : c;
  }
  return text;
}

uint32_t Ranges::RowOf(std::string_view name) {
  if (const auto found = rows_by_name_.find(name); found != rows_by_name_.end())
    return found->second;
  std::string key = rows_.size() < kMostRangeNames ? std::string(name) : WithoutNumbers(name);
  if (rows_.size() >= 2 * kMostRangeNames && !rows_by_name_.contains(key)) key = "(other ranges)";
  const auto [entry, is_new] = rows_by_name_.try_emplace(key, rows_.size());
  if (is_new) rows_.push_back({key});
  return entry->second;
}

Ranges::Stack Ranges::Push(Stack below, uint32_t row) {
  if (nodes_.size() == kMostStacks && !children_.contains({below, row})) return below;
  const auto [child, is_new] = children_.try_emplace({below, row}, nodes_.size());
  if (is_new) nodes_.push_back({below, row});
  return child->second;
}

void Ranges::Add(const trace::Event& event) {
  const auto* begin = event.As<trace::RangeBegin>();
  const auto* end = event.As<trace::RangeEnd>();
  if (begin == nullptr && end == nullptr) return;
  process_.Apply(event, {});
  if (begin != nullptr) {
    std::vector<Open>& open = open_[event.thread];
    const uint32_t row = RowOf(begin->name);
    if (open.size() < kDeepestStack)
      open.push_back({begin->id, row, Push(open.empty() ? 0 : open.back().stack, row)});
  } else if (const auto& range = process_.ended_range()) {
    rows_[RowOf(range->name)].on_host.Add(event.time - range->start);
    // It need not be the innermost.
    std::vector<Open>& open = open_[range->thread];
    auto inner = std::ranges::find(open, end->id, &Open::id);
    if (inner != open.end()) inner = open.erase(inner);
    for (; inner != open.end(); ++inner)
      inner->stack = Push(inner == open.begin() ? 0 : inner[-1].stack, inner->row);
  }
}

Ranges::Stack Ranges::StackOf(const trace::Event& event) const {
  for (const uint32_t thread : {event.thread, event.process}) {
    const auto open = open_.find(thread);
    if (open != open_.end() && !open->second.empty()) return open->second.back().stack;
  }
  return 0;
}

std::vector<Ranges::Row> Ranges::Finish(uint64_t time) {
  for (const auto& [id, range] : process_.open_ranges())
    rows_[RowOf(range.name)].on_host.Add(time - std::min(time, range.start));
  for (Stack stack = 1; stack < nodes_.size(); ++stack) {
    std::set<uint32_t> rows;  // A range inside one of its own name counts once.
    for (Stack some = stack; some != 0; some = nodes_[some].parent) rows.insert(nodes_[some].row);
    for (const uint32_t row : rows) rows_[row].on_gpu += nodes_[stack].on_gpu;
  }
  return std::move(rows_);
}

}  // namespace mycudart::cli
