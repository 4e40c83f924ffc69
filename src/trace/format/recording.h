// The file of a recording, which grows by chunks that are mapped into memory.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <span>
#include <string>

#include "trace/format/format.h"

namespace mycudart::trace {

// The bytes of a recording that has no records.
std::string EmptyRecording(uint64_t origin);

// Whether another process is listed in a recording's first page, and may be alive.
bool HasWriters(std::string_view page);

// For what Recording has mapped.
void Unmap(void* start, uint64_t size);

class Recording {
 public:
  // The file may be moved to `later_path` while it is open. Throws std::runtime_error.
  explicit Recording(std::string path, std::string later_path = "");
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  FileHeader& header() { return *header_; }
  bool HasChunks() { return std::atomic_ref(header_->reserved) != kPage; }
  bool IsAt(const std::string& path) const;
  bool HasStopped() { return std::atomic_ref(header_->stop_error) != 0; }

  // These add this process to the list of writers, and remove it.
  void Join();
  void Leave();

  // Adds that many zeros to the file, and maps them. Returns an errno, or else sets `mapped`.
  int Grow(uint64_t size, void** mapped);

  // A chunk for the calling thread, in what Grow has `mapped`, or else in new space. Null if the
  // recording has stopped, which is said once.
  ChunkHeader* NewChunk(uint64_t size, void* mapped);

 private:
  int Open() const;
  std::span<uint64_t> Writers();

  std::string path_;
  std::string later_path_;
  ino_t inode_ = 0;
  uint64_t entry_ = 0;  // In the list of writers.
  FileHeader* header_ = nullptr;
};

}  // namespace mycudart::trace
