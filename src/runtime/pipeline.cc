// Only the calling thread talks to the driver: on a worker, the per-thread stream would be another
// stream.
#include "runtime/pipeline.h"

#include <emmintrin.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/helper_thread.h"
#include "driver/functions.h"

namespace mycudart {
namespace {

constexpr size_t kChunkBytes = 512 << 10;
constexpr size_t kSlots = kRingBytes / kChunkBytes;

// Unlike memcpy at this size, this does not read the destination first, and so is up to twice as
// fast. The CPU's own reading ahead stops at each page, of which the program's memory has many.
template <bool read_ahead>
void CopyPastCaches(char* to, const char* from, size_t count) {
  constexpr size_t kLine = 64;
  constexpr size_t kAhead = 8192;
  const size_t head = std::min(count, -reinterpret_cast<uintptr_t>(to) % kLine);
  const size_t end = head + (count - head) / kLine * kLine;
  std::memcpy(to, from, head);
  for (size_t line = head; line < end; line += kLine) {
    if (read_ahead) _mm_prefetch(from + std::min(line + kAhead, end - 1), _MM_HINT_T1);
    for (size_t i = line; i < line + kLine; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    }
  }
  std::memcpy(to + end, from + end, count - end);
  _mm_sfence();
}

// Waits last microseconds, unless a thread has lost its CPU or the stream has got other work.
class Waiter {
 public:
  void Wait() {
    if (++turns_ < 200) {
      _mm_pause();
    } else if (turns_ < 2000) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

 private:
  uint64_t turns_ = 0;
};

class Pipeline {
 public:
  Pipeline(const Transfer& transfer, CUstream stream, char* ring)
      : transfer_(transfer),
        stream_(stream),
        ring_(ring),
        chunks_((transfer.count + kChunkBytes - 1) / kChunkBytes) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  ~Pipeline() {
    // The workers have what they wait for, unless Feed failed.
    stopping_ = true;
    for (std::thread& worker : workers_) worker.join();
    for (const Slot& slot : slots_) {
      if (slot.moved != nullptr) driver::cuEventDestroy(slot.moved).IgnoreError();
    }
  }

  // Makes do with fewer workers, but not with none.
  bool Start(int workers) try {
    for (size_t i = 0; i < std::min(kSlots, chunks_); ++i) {
      if (!driver::cuEventCreate(&slots_[i].moved, CU_EVENT_DISABLE_TIMING).ok()) return false;
    }
    workers_.reserve(workers);
    while (std::ssize(workers_) < workers)
      workers_.push_back(StartHelperThread([this] { Work(); }));
    return true;
  } catch (const std::system_error&) {
    return !workers_.empty();
  }

  // Chunks go to the GPU in order, each as soon as its slot is ready.
  Status Feed() {
    Waiter waiter;
    for (size_t sent = 0, moved = 0; moved < chunks_;) {
      if (sent < chunks_ && IsReadyForGpu(sent)) {
        RETURN_IF_ERROR(Send(sent++));
        continue;
      }
      const Status status =
          moved < sent ? driver::cuEventQuery(slots_[moved % kSlots].moved) : cudaErrorNotReady;
      if (status == cudaErrorNotReady) {
        waiter.Wait();
        continue;
      }
      RETURN_IF_ERROR(status);
      moved_.store(++moved, std::memory_order_release);
      waiter = {};
    }
    return cudaSuccess;
  }

 private:
  struct alignas(64) Slot {
    std::atomic<size_t> copied{0};  // One more than the last chunk that a worker did here.
    CUevent moved = nullptr;        // Follows the GPU's copy of the last chunk that was sent.
  };

  // On the way to the device, a worker fills a slot and the GPU empties it. From it, the reverse.
  bool IsReadyForGpu(size_t chunk) const {
    const size_t copied = slots_[chunk % kSlots].copied.load(std::memory_order_acquire);
    return transfer_.to_device ? copied > chunk : chunk < kSlots || copied > chunk - kSlots;
  }
  bool IsReadyForWorker(size_t chunk) const {
    return chunk < moved_.load(std::memory_order_acquire) + (transfer_.to_device ? kSlots : 0);
  }

  char* Buffer(size_t chunk) const { return ring_ + chunk % kSlots * kChunkBytes; }
  size_t Size(size_t chunk) const {
    return std::min(kChunkBytes, transfer_.count - chunk * kChunkBytes);
  }

  Status Send(size_t chunk) {
    const CUdeviceptr device = transfer_.device + chunk * kChunkBytes;
    RETURN_IF_ERROR(transfer_.to_device
                        ? driver::cuMemcpyHtoDAsync(device, Buffer(chunk), Size(chunk), stream_)
                        : driver::cuMemcpyDtoHAsync(Buffer(chunk), device, Size(chunk), stream_));
    return driver::cuEventRecord(slots_[chunk % kSlots].moved, stream_);
  }

  void Work() {
    for (size_t chunk = claimed_++; chunk < chunks_; chunk = claimed_++) {
      for (Waiter waiter; !IsReadyForWorker(chunk); waiter.Wait()) {
        if (stopping_ && !IsReadyForWorker(chunk)) return;
      }
      char* host = transfer_.host + chunk * kChunkBytes;
      if (transfer_.to_device) {
        CopyPastCaches</*read_ahead=*/true>(Buffer(chunk), host, Size(chunk));
      } else {
        CopyPastCaches</*read_ahead=*/false>(host, Buffer(chunk), Size(chunk));
      }
      slots_[chunk % kSlots].copied.store(chunk + 1, std::memory_order_release);
    }
  }

  std::array<Slot, kSlots> slots_;
  const Transfer transfer_;
  CUstream stream_;
  char* ring_;
  const size_t chunks_;
  std::atomic<size_t> claimed_{0};  // By workers.
  std::atomic<size_t> moved_{0};    // By the GPU.
  std::atomic<bool> stopping_{false};
  std::vector<std::thread> workers_;
};

}  // namespace

std::optional<Status> RunPipeline(const Transfer& transfer, CUstream stream, char* ring,
                                  int workers) {
  Pipeline pipeline(transfer, stream, ring);
  if (!pipeline.Start(workers)) return std::nullopt;
  const Status status = pipeline.Feed();
  // Chunks that were sent must not outlive this call.
  if (!status.ok()) driver::cuStreamSynchronize(stream).IgnoreError();
  return status;
}

}  // namespace mycudart
