// Appends to a recording, from any number of threads and processes. Records go straight into shared
// mappings of the file, so each is safe from `kill -9` as soon as Append returns.
#pragma once
#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "trace/format/record.h"
#include "trace/format/recording.h"

namespace mycudart::trace {

// A launch's arguments, where the program has them.
struct Scattered {
  // Returns the end of what it wrote.
  char* CopyTo(char* next) const {
    for (size_t i = 0; i < sizes.size(); next += sizes[i++])
      std::memcpy(next, pointers[i], sizes[i]);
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
    AppendFields(recording, Record(Launch{}).index(), time, launch.FieldsWith(arguments));
  }

  // These let go of the chunk: when the thread ends, and in a forked child.
  void Close();
  void CloseInChild();

 private:
  class Spare;

  void AppendFields(Recording& recording, uint64_t type, uint64_t time, const auto& fields) {
    const size_t most_in_fields = std::apply(
        [](const auto&... field) { return (MostBytes(field) + ... + size_t{0}); }, fields);
    const size_t most = MostBytes(type) + MostBytes(time) + MostBytes(0) + most_in_fields;
    if (static_cast<size_t>(end_ - next_) < most && !Renew(recording, most)) return;
    // A chunk is in the order of time, also if a call's record begins before the one ahead of it.
    last_time_ = std::max(time, last_time_);
    char* next = next_;
    Put(next, type);
    Put(next, last_time_);
    // The length is known only afterwards, so it gets the room that the longest would take.
    char* const length = next;
    Put(next, most_in_fields);
    char* const start = next;
    std::apply([&](const auto&... field) { (Put(next, field), ...); }, fields);
    Overwrite({length, start}, next - start);
    Commit(next);
  }

  static size_t MostBytes(uint64_t /*number*/) { return 10; }
  static size_t MostBytes(std::string_view text) { return 10 + text.size(); }
  static size_t MostBytes(const Scattered& bytes) { return 10 + bytes.total_size; }

  // LEB128: seven bits in each byte, the lowest first, and the top bit set in all but the last.
  static void Put(char*& next, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *next++ = static_cast<char>(number | 0x80);
    *next++ = static_cast<char>(number);
  }
  static void Overwrite(std::span<char> bytes, uint64_t number) {
    for (char& byte : bytes) {
      byte = static_cast<char>((byte & 0x80) | (number & 0x7f));
      number >>= 7;
    }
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
