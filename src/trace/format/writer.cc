#include "trace/format/writer.h"

#include <absl/cleanup/cleanup.h>

#include <future>
#include <utility>

#include "base/helper_thread.h"
#include "base/no_cancel.h"

namespace mycudart::trace {
namespace {

void UnmapChunk(ChunkHeader* chunk) {
  if (chunk != nullptr) Unmap(chunk, chunk->size);
}

}  // namespace

// Growing the file would be a third of what recording adds to a launch. So for a thread that
// records much, a short-lived helper unmaps the last chunk, and makes room for the next.
class Appender::Spare {
 public:
  Spare(Recording& recording, ChunkHeader* last) {
    std::packaged_task<void*()> task([&recording, last] {
      UnmapChunk(last);
      void* mapped = nullptr;
      recording.Grow(kLargestChunk, &mapped);  // If that fails, NewChunk tries again.
      return mapped;
    });
    mapped_ = task.get_future();
    StartHelperThread(std::move(task)).detach();  // The program may end before anyone joins it.
  }
  Spare(const Spare&) = delete;
  Spare& operator=(const Spare&) = delete;
  ~Spare() {
    if (void* unused = Take()) Unmap(unused, kLargestChunk);
  }

  // Null if there was no room.
  void* Take() {
    const NoCancel no_cancel;
    return mapped_.valid() ? mapped_.get() : nullptr;
  }

 private:
  std::future<void*> mapped_;
};

// Chunks start small, for threads that do little, and double.
bool Appender::Renew(Recording& recording, size_t bytes) {
  const uint64_t needed = (sizeof(ChunkHeader) + bytes + kPage - 1) / kPage * kPage;
  const uint64_t doubled =
      chunk_ != nullptr ? std::min(2 * uint64_t{chunk_->size}, kLargestChunk) : kPage;
  const uint64_t size = std::max(needed, doubled);
  void* mapped = spare_ != nullptr && size == kLargestChunk ? spare_->Take() : nullptr;
  ChunkHeader* last = std::exchange(chunk_, nullptr);
  Close();
  absl::Cleanup unmap_last = [last] { UnmapChunk(last); };
  chunk_ = recording.NewChunk(size, mapped);
  if (chunk_ == nullptr) return false;
  next_ = reinterpret_cast<char*>(chunk_ + 1);
  end_ = reinterpret_cast<char*>(chunk_) + chunk_->size;
  if (size != kLargestChunk || recording.HasStopped()) return true;
  try {
    spare_ = new Spare(recording, last);
    std::move(unmap_last).Cancel();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread does it, then.
  }
  return true;
}

void Appender::Close() {
  delete std::exchange(spare_, nullptr);
  UnmapChunk(std::exchange(chunk_, nullptr));
  next_ = end_ = nullptr;
}

void Appender::CloseInChild() {
  spare_ = nullptr;  // Its helper is in the parent.
  Close();
}

}  // namespace mycudart::trace
