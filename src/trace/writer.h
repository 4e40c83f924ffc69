// Appends to a recording, from any number of threads and processes. Records go straight into shared
// mappings of the file, so each is safe from `kill -9` as soon as Append returns.
#pragma once
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "trace/record.h"
#include "trace/recording.h"

namespace mycudart::trace {

// A launch's arguments, where the program has them.
struct Scattered {
  // Returns the end of what it wrote.
  char* CopyTo(char* next) const {
    for (size_t i = 0; i < sizes.size(); next += sizes[i++]) {
      const auto* from = static_cast<const char*>(pointers[i]);
      if (sizes[i] < 4 || sizes[i] > 8) [[unlikely]] {
        std::memcpy(next, from, sizes[i]);
        continue;
      }
      std::memcpy(next, from, 4);
      std::memcpy(next + sizes[i] - 4, from + sizes[i] - 4, 4);
    }
    return next;
  }

  void* const* pointers = nullptr;
  std::span<const uint32_t> sizes;
  size_t total_size = 0;
};

// One thread's place in a recording. It has no destructor, so that it can be a thread-local.
class Appender {
 public:
  template <typename T>
  void Append(Recording& recording, uint64_t time, T record) {
    AppendFields(recording, Record(T{}).index(), time, record.Fields());
  }

  // For a launch whose arguments still lie apart.
  void Append(Recording& recording, uint64_t time, Launch launch, const Scattered& arguments) {
    AppendFields(recording, Record(Launch{}).index(), time,
                 std::tuple_cat(launch.FieldsBeforeArguments(), std::tie(arguments)));
  }

  // These let go of the chunk: when the thread ends, and in a forked child.
  void Close();
  void CloseInChild();

 private:
  class Spare;

  // This runs between launches, on cold caches and predictors, so it avoids loops and calls.
  void AppendFields(Recording& recording, uint64_t type, uint64_t time, const auto& fields) {
    const size_t most =
        MostBytes(type) + MostBytes(time) +
        std::apply([](const auto&... field) { return (MostBytes(field) + ...); }, fields);
    if (static_cast<size_t>(end_ - next_) < most) [[unlikely]] {
      if (!Renew(recording, most)) return;
    }
    // A launch's time is an estimate, which may fall just before that of the record before it.
    last_time_ = std::max(time, last_time_);
    char* next = next_;
    Put(next, type);
    PutLong(next, last_time_);
    std::apply([&next](const auto&... field) { (Put(next, field), ...); }, fields);
    Commit(next);
    __builtin_prefetch(next + 128, /*rw=*/1);
  }

  static size_t MostBytes(uint64_t /*number*/) { return 10; }
  static size_t MostBytes(std::string_view text) { return 10 + text.size(); }
  static size_t MostBytes(const Scattered& bytes) { return 10 + bytes.total_size; }

  // LEB128, eight bytes at a time.
  static void PutLong(char*& next, uint64_t number) {
    if (number >> 56 != 0) [[unlikely]] {
      for (int i = 0; i < 2; ++i, number >>= 7) *next++ = static_cast<char>(number | 0x80);
    }
    uint64_t spread = (number & 0x000000000fffffff) | (number & 0x00fffffff0000000) << 4;
    spread = (spread & 0x00003fff00003fff) | (spread & 0x0fffc0000fffc000) << 2;
    spread = (spread & 0x007f007f007f007f) | (spread & 0x3f803f803f803f80) << 1;
    const int last = (63 - std::countl_zero(spread | 1)) / 8;
    spread |= 0x8080808080808080 & ((uint64_t{1} << 8 * last) - 1);
    std::memcpy(next, &spread, sizeof spread);
    next += last + 1;
  }
  static void Put(char*& next, uint64_t number) {
    if (number >= 0x80) [[unlikely]] {
      if (number >= 0x4000) return PutLong(next, number);
      *next++ = static_cast<char>(number | 0x80);
      number >>= 7;
    }
    *next++ = static_cast<char>(number);
  }
  static void Put(char*& next, std::string_view text) {
    Put(next, text.size());
    next += text.copy(next, text.size());
  }
  static void Put(char*& next, const Scattered& bytes) {
    Put(next, bytes.total_size);
    next = bytes.CopyTo(next);
  }

  [[gnu::cold]] bool Renew(Recording& recording, size_t bytes);
  void Commit(char* next) {
    next_ = next;
    const auto used = static_cast<uint32_t>(next - reinterpret_cast<char*>(chunk_ + 1));
    std::atomic_ref(chunk_->used).store(used, std::memory_order_release);
  }

  ChunkHeader* chunk_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  uint64_t last_time_ = 0;
  Spare* spare_ = nullptr;
};

}  // namespace mycudart::trace
