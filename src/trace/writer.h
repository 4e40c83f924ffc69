// Appends to a recording, from any number of threads and processes. Records go straight into shared
// mappings of the file, so each is safe from `kill -9` as soon as Append returns.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <cstring>
#include <span>
#include <string>

#include "trace/format.h"
#include "trace/record.h"

namespace mycudart::trace {

// Replaces the file at `path` with an empty recording. Throws std::system_error.
void CreateRecording(const std::string& path, uint64_t origin);

class Recording {
 public:
  explicit Recording(std::string path);  // Throws std::system_error.
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  FileHeader& header() { return *header_; }

  // A mapped chunk for the calling thread. Null if the recording has stopped, which is said once.
  ChunkHeader* NewChunk(uint64_t size);

 private:
  int MapChunk(uint64_t size, void** chunk);

  std::string path_;
  ino_t inode_ = 0;
  FileHeader* header_ = nullptr;
};

// One thread's place in a recording. It has no destructor, so that it can be a thread-local.
class Appender {
 public:
  template <typename T>
  void Append(Recording& recording, uint64_t time, T record) {
    constexpr size_t kType = Record(T{}).index();
    const auto fields = std::tuple_cat(std::tuple(uint64_t{kType}, time), record.Fields());
    const size_t most =
        std::apply([](const auto&... field) { return (MostBytes(field) + ...); }, fields);
    if (static_cast<size_t>(end_ - next_) < most && !Renew(recording, most)) [[unlikely]]
      return;
    char* next = next_;
    std::apply([&next](const auto&... field) { (Put(next, field), ...); }, fields);
    Commit(next);
  }

  // Lets go of the chunk: when the thread ends, and in a forked child.
  void Close();

 private:
  static size_t MostBytes(uint64_t /*number*/) { return 10; }
  static size_t MostBytes(std::string_view text) { return 10 + text.size(); }

  static void Put(char*& next, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *next++ = static_cast<char>(number | 0x80);
    *next++ = static_cast<char>(number);
  }
  static void Put(char*& next, std::string_view text) {
    Put(next, text.size());
    next += text.copy(next, text.size());
  }

  bool Renew(Recording& recording, size_t bytes);
  void Commit(char* next) {
    next_ = next;
    const auto used = static_cast<uint32_t>(next - reinterpret_cast<char*>(chunk_ + 1));
    std::atomic_ref(chunk_->used).store(used, std::memory_order_release);
  }

  ChunkHeader* chunk_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

}  // namespace mycudart::trace
