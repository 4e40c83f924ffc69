// CUPTI promises nothing of a buffer that it has not handed back. So a record that is read there is
// believed only if it could be true, and has stayed the same from one flush to the next.
#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace mycudart::recorder {

// All that we take from a record.
struct RecordFields {
  bool operator==(const RecordFields&) const = default;

  uint32_t kind = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t correlation = 0;  // 0 for a compilation or a page fault.
  uint32_t device = 0;
  uint32_t stream = 0;
  uint32_t graph = 0;
  uint64_t subject = 0;  // The address of a kernel's name or a fault, or the size of a transfer.
  uint32_t places = 0;   // Of a transfer's two ends.
};

// What a true record lies within.
struct RecordBounds {
  bool Contain(const RecordFields& record) const {
    return origin <= record.start && record.start <= record.end && record.end <= now &&
           record.correlation <= last_correlation;
  }

  uint64_t origin = 0;
  uint64_t now = 0;
  uint32_t last_correlation = 0;
};

// Those of one buffer.
class EarlyRecords {
 public:
  // `unread` is what follows the records that have been believed. Returns how many more are.
  size_t Believe(std::span<const RecordFields> unread, const RecordBounds& bounds) {
    const auto within = [&](const RecordFields& record) { return bounds.Contain(record); };
    unread = unread.first(std::ranges::find_if_not(unread, within) - unread.begin());
    const size_t count = std::ranges::mismatch(unread, seen_).in1 - unread.begin();
    believed_.insert(believed_.end(), unread.begin(),
                     unread.begin() + static_cast<ptrdiff_t>(count));
    seen_.assign(unread.begin() + static_cast<ptrdiff_t>(count), unread.end());
    return count;
  }

  // For comparing with the buffer once it is handed back.
  std::span<const RecordFields> believed() const { return believed_; }

 private:
  std::vector<RecordFields> believed_;
  std::vector<RecordFields> seen_;  // After those, at the last flush.
};

}  // namespace mycudart::recorder
