// The GPU's work is recorded late, and in batches. This puts it back into the order of its starts.
#pragma once
#include <algorithm>
#include <optional>
#include <vector>

#include "trace/format/record.h"

namespace mycudart::cli {

// How many records of one kind a report holds back for a process, which is what bounds its memory.
inline constexpr size_t kMostPending = 1 << 20;

// A GpuSpan, a GpuTransfer, a Compilation or a PageFault, in few bytes.
struct GpuItem {
  enum Kind : uint8_t { kKernel, kTransfer, kCompilation, kGpuFault, kHostFault };

  static std::optional<GpuItem> Of(const trace::Event& event) {
    if (const auto* compilation = event.As<trace::Compilation>())
      return GpuItem{compilation->start, EndOf(*compilation), kCompilation};
    if (const auto* fault = event.As<trace::PageFault>())
      return GpuItem{fault->start, EndOf(*fault), fault->is_hosts != 0 ? kHostFault : kGpuFault};
    const auto* work = event.As<trace::GpuWork>();
    if (work == nullptr) return std::nullopt;
    GpuItem item{work->start, EndOf(*work), kKernel, work->in_graph != 0};
    item.device = static_cast<uint16_t>(work->device);
    item.correlation = static_cast<uint32_t>(work->correlation);
    item.stream = work->stream;
    if (const auto* span = event.As<trace::GpuSpan>())
      item.kernel = static_cast<uint32_t>(span->kernel);
    if (const auto* copy = event.As<trace::GpuTransfer>()) {
      item.kind = kTransfer;
      item.bytes = copy->transfer.bytes;
      item.from = static_cast<uint8_t>(copy->transfer.from);
      item.to = static_cast<uint8_t>(copy->transfer.to);
    }
    return item;
  }

  static uint64_t EndOf(const auto& work) {
    return std::max(work.start, work.start + work.duration);
  }

  trace::Transfer transfer() const { return {bytes, from, to}; }

  uint64_t start;
  uint64_t end;
  Kind kind;
  bool in_graph = false;
  uint8_t from = 0;
  uint8_t to = 0;
  uint16_t device = 0;
  uint32_t correlation = 0;
  uint32_t kernel = 0;  // Or the site of the allocation that has a fault.
  uint64_t stream = 0;
  uint64_t bytes = 0;
};

class GpuOrder {
 public:
  // Nothing that is still to come may start more than `lateness` before its record's time. If it
  // does, or too much is pending, it is given out of order.
  explicit GpuOrder(uint64_t lateness) : lateness_(lateness) {}

  // Now and then, calls `visit` for the items whose turn has come, and returns true.
  bool Add(const GpuItem& item, uint64_t time, const auto& visit) {
    items_.push_back(item);
    if (items_.size() < std::clamp<size_t>(2 * sorted_, 1 << 15, kMostPending)) return false;
    Release(time - std::min(time, lateness_), visit);
    return true;
  }

  void Finish(const auto& visit) { Release(UINT64_MAX, visit); }

 private:
  void Release(uint64_t until, const auto& visit) {
    const auto fresh = items_.begin() + static_cast<ptrdiff_t>(sorted_);
    std::ranges::stable_sort(fresh, items_.end(), {}, &GpuItem::start);
    std::ranges::inplace_merge(items_, fresh, {}, &GpuItem::start);
    auto end = std::ranges::upper_bound(items_, until, {}, &GpuItem::start);
    if (items_.size() >= kMostPending) end = std::max(end, items_.begin() + kMostPending / 2);
    std::for_each(items_.begin(), end, visit);
    items_.erase(items_.begin(), end);
    sorted_ = items_.size();
  }

  uint64_t lateness_;
  std::vector<GpuItem> items_;
  size_t sorted_ = 0;
};

}  // namespace mycudart::cli
