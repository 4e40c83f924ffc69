// Copies of a run of bytes.
#pragma once
#include <cstdint>

#include "driver/status.h"

namespace mycudart {

// Where a copy or a memset is queued, and whether the call is the synchronous kind. The driver has
// a function for each of the three cases.
class Queue {
 public:
  static constexpr Queue Legacy() { return {Mode::kLegacy, nullptr}; }
  static Queue PerThread() { return {Mode::kPerThread, CU_STREAM_PER_THREAD}; }
  static constexpr Queue Async(cudaStream_t stream) { return {Mode::kAsync, stream}; }

  CUstream stream() const { return stream_; }

  Status Submit(auto legacy, auto per_thread, auto async, auto... arguments) const {
    if (mode_ == Mode::kAsync) return async(arguments..., stream_);
    return mode_ == Mode::kLegacy ? legacy(arguments...) : per_thread(arguments...);
  }

 private:
  enum class Mode : uint8_t { kLegacy, kPerThread, kAsync };
  constexpr Queue(Mode mode, cudaStream_t stream) : mode_(mode), stream_(stream) {}

  Mode mode_;
  cudaStream_t stream_;
};

// An empty copy succeeds before anything else is checked, here and below.
Status Copy(void* dst, const void* src, size_t count, cudaMemcpyKind kind, Queue queue);

// The two ends of a copy to or from a variable, checked in the order in which NVIDIA's runtime
// does: the symbol, the range, the direction.
Status GetCopyDestination(const void* symbol, size_t offset, size_t count, cudaMemcpyKind kind,
                          void** dst);
Status GetCopySource(const void* symbol, size_t offset, size_t count, cudaMemcpyKind kind,
                     void** src);

}  // namespace mycudart
