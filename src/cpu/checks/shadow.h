// What the checks remember of each four bytes of memory: the last plain write, two other uses, and
// whether the value was ever set.
#pragma once
#include <array>
#include <atomic>
#include <thread>

#include "cpu/checks/places.h"
#include "cpu/engine/memory.h"

namespace mycudart::cpu::checks {

// A strong access is an atomic or a volatile one.
enum class Use : uint8_t {
  kRead,
  kStrongRead,
  kStrongWrite,
  kRetriedWrite,  // A compare-and-swap, minimum or maximum, for which programs peek at the old
                  // value.
  kWrite,
  kAgreedWrite,  // Several threads have written this same value.
};

constexpr bool Writes(Use use) { return use >= Use::kStrongWrite; }
constexpr bool IsStrong(Use use) { return use > Use::kRead && use < Use::kWrite; }

// Whether the two need an order.
constexpr bool Conflict(Use earlier, Use later) {
  using enum Use;
  if (earlier == kWrite || later == kWrite) return true;
  if (earlier == kAgreedWrite) return Writes(later);
  return (earlier == kRead && later == kStrongWrite) || (earlier == kStrongWrite && later == kRead);
}

// One thread's use of one word. All zeros stand for none.
class [[gnu::packed, gnu::aligned(4)]] Stamp {
 public:
  Stamp() = default;
  Stamp(uint64_t thread, Place place, Use use, uint32_t time)
      : bits_(thread | uint64_t{place} << 40 | uint64_t{static_cast<uint8_t>(use)} << 56),
        time_(time) {}

  // For the thread that many further on, and the bytes that have a bit in `bytes`.
  Stamp For(unsigned lane, unsigned bytes) const {
    return With(bits_ + lane + (uint64_t{bytes} << 60));
  }
  Stamp As(Use use) const {
    return With((bits_ & ~(7ULL << 56)) | uint64_t{static_cast<uint8_t>(use)} << 56);
  }
  Stamp WithSecond(bool has) const { return With(bits_ | uint64_t{has} << 59); }

  explicit operator bool() const { return bits_ != 0; }
  uint64_t thread() const { return bits_ & ((uint64_t{1} << 40) - 1); }
  Place place() const { return bits_ >> 40; }
  Use use() const { return static_cast<Use>(bits_ >> 56 & 7); }
  bool has_second() const { return (bits_ >> 59 & 1) != 0; }  // See Cells.
  unsigned bytes() const { return bits_ >> 60; }
  uint32_t time() const { return time_; }  // On its block's clock.

 private:
  Stamp With(uint64_t bits) const {
    Stamp copy = *this;
    copy.bits_ = bits;
    return copy;
  }

  uint64_t bits_ = 0;
  uint32_t time_ = 0;
};

// Whether a word's value means anything. Any other state has the number of an origin (see unset.h)
// above one bit, which says that the value was computed from an unset one, and is no mere copy.
using State = uint16_t;
inline constexpr State kNeverWritten = 0, kSet = 1;
inline bool IsComputed(State state) { return state > kSet && state % 2 != 0; }

struct LastWrite {
  Stamp stamp;
  uint16_t value = 0;  // A hash, or 0 if it is unknown.
  State state = kNeverWritten;
};

// The arrays are apart, so that what a program never does to its memory takes no pages.
class Cells {
 public:
  // `memory` has BytesFor(words) zeros.
  static size_t BytesFor(size_t words) { return words * (sizeof(LastWrite) + 2 * sizeof(Stamp)); }
  Cells(std::byte* memory, size_t words)
      : writes_(reinterpret_cast<LastWrite*>(memory)),
        firsts_(reinterpret_cast<Stamp*>(writes_ + words)),
        seconds_(firsts_ + words) {}

  LastWrite& write(size_t word) const { return writes_[word]; }
  std::array<Stamp, 3> stamps(size_t word) const {
    return {writes_[word].stamp, firsts_[word], seconds_[word]};
  }

  // The usual cases of the next two, for a whole word that is set. They leave no stamp and return
  // false unless `surely_precedes` rules out a race.
  [[gnu::always_inline]] bool TryUse(size_t word, Stamp now, Use use,
                                     const auto& surely_precedes) const {
    LastWrite& last = writes_[word];
    Stamp& first = firsts_[word];
    if (!surely_precedes(last.stamp)) return false;
    if (first.has_second() && seconds_[word].use() != use && !surely_precedes(seconds_[word]))
      return false;
    if (Writes(use)) last.value = 0;
    if (surely_precedes(first)) {
      first = now.WithSecond(first.has_second());
      return true;
    }
    if (first.use() != use) return false;
    if (!first.has_second()) first = first.WithSecond(true);
    seconds_[word] = now;
    return true;
  }

  [[gnu::always_inline]] bool TryWrite(size_t word, Stamp now, uint16_t value,
                                       const auto& surely_precedes) const {
    LastWrite& last = writes_[word];
    const Stamp first = firsts_[word];
    if (!surely_precedes(last.stamp) || last.stamp.use() == Use::kAgreedWrite ||
        !surely_precedes(first) || (first.has_second() && !surely_precedes(seconds_[word])))
      return false;
    last = {now, value, kSet};
    return true;
  }

  // These two return a use that `now` races with, if there is one. `precedes(stamp)` says whether
  // a use is ordered before it.
  [[gnu::always_inline]] Stamp NoteWrite(size_t word, Stamp now, uint16_t value,
                                         const auto& precedes) const {
    LastWrite& last = writes_[word];
    if (value != 0 && value == last.value && now.bytes() == last.stamp.bytes()) {
      const bool is_agreed = last.stamp.use() == Use::kAgreedWrite || !precedes(last.stamp);
      last.stamp = is_agreed ? now.As(Use::kAgreedWrite) : now;
      return {};
    }
    const Stamp rival = FindRival(word, now, precedes);
    last.stamp = now;
    last.value = value;
    return rival;
  }

  // For the uses that several threads may make at once. The first stays until one comes that is
  // ordered after it, so that two different threads are remembered wherever there were two.
  [[gnu::always_inline]] Stamp NoteUse(size_t word, Stamp now, const auto& precedes) const {
    const Stamp rival = FindRival(word, now, precedes);
    Stamp& first = firsts_[word];
    if (!first || precedes(first)) {
      first = now.WithSecond(first.has_second());
    } else {
      first = first.WithSecond(true);
      seconds_[word] = now;
    }
    if (Writes(now.use())) writes_[word].value = 0;
    return rival;
  }

 private:
  [[gnu::always_inline]] Stamp FindRival(size_t word, Stamp now, const auto& precedes) const {
    const auto races = [&](Stamp old) {
      return Conflict(old.use(), now.use()) && (old.bytes() & now.bytes()) != 0 && !precedes(old);
    };
    if (races(writes_[word].stamp)) return writes_[word].stamp;
    if (races(firsts_[word])) return firsts_[word];
    return firsts_[word].has_second() && races(seconds_[word]) ? seconds_[word] : Stamp();
  }

  LastWrite* writes_;
  Stamp* firsts_;
  Stamp* seconds_;
};

struct OwnedCells : private Region, Cells {
  explicit OwnedCells(size_t words)
      : Region(AllocateRegion(BytesFor(words), 64, HostAccess::kYes)), Cells(host, words) {}
};

// Calls `visit(word, bytes)` for each word of a range, with a bit for each byte that is in it.
[[gnu::always_inline]] inline void ForEachWord(uint64_t offset, uint64_t size, const auto& visit) {
  if (size == 4 && offset % 4 == 0) return visit(offset / 4, 15U);
  for (const uint64_t end = offset + size; offset < end; offset = (offset | 3) + 1)
    visit(offset / 4, ((1U << std::min<uint64_t>(end - offset, 4)) - 1) << offset % 4 & 15);
}

// Guards the cells of global memory. It holds one stretch of them at a time.
class CellLock {
 public:
  CellLock() = default;
  CellLock(const CellLock&) = delete;
  CellLock& operator=(const CellLock&) = delete;
  ~CellLock() { Release(); }

  void Cover(const LastWrite& cell) {
    Flag* const flag = &flags_[(reinterpret_cast<uintptr_t>(&cell) >> 12) % flags_.size()];
    if (flag == held_) return;
    Release();
    while (flag->is_held.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
    held_ = flag;
  }

 private:
  struct alignas(64) Flag {
    std::atomic_flag is_held;
  };

  void Release() {
    if (held_ != nullptr) held_->is_held.clear(std::memory_order_release);
  }

  static inline std::array<Flag, 1024> flags_;
  Flag* held_ = nullptr;
};

struct MemoryTraits {
  const char* name = "";
  bool starts_unset = false;
  bool is_visible = false;  // To the host, whose accesses are not seen.
  bool needs_free = false;
};

// Some memory, as a finding names it.
struct Whereabouts {
  std::string text;
  uint32_t made_at = 0, freed_at = 0;  // Sites on the host.
};

}  // namespace mycudart::cpu::checks

namespace mycudart::cpu {

// Of one allocation.
struct Shadow {
  // Counted from the start of its first word.
  uint64_t OffsetOf(const std::byte* byte) const {
    return byte - host + reinterpret_cast<uintptr_t>(host) % 4;
  }
  checks::Whereabouts Describe(uint64_t word) const;

  checks::MemoryTraits traits;
  const std::byte* host;
  uint64_t size;
  uint32_t made_at;
  checks::OwnedCells cells;
};

}  // namespace mycudart::cpu
