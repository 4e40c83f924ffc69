// The file of a recording, which grows by chunks that are mapped into memory.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <string>

#include "trace/format.h"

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
  bool HasStopped() { return std::atomic_ref(header_->stop_error) != 0; }

  // Adds that many zeros to the file, and maps them. Returns an errno, or else sets `mapped`.
  int Grow(uint64_t size, void** mapped);

  // A chunk for the calling thread, in what Grow has `mapped`, or else in new space. Null if the
  // recording has stopped, which is said once.
  ChunkHeader* NewChunk(uint64_t size, void* mapped);

 private:
  std::string path_;
  ino_t inode_ = 0;
  FileHeader* header_ = nullptr;
};

}  // namespace mycudart::trace
