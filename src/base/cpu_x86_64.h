// What the layers ask of the processor.
#pragma once
#include <emmintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace mycudart {

// For a loop that polls.
inline void Pause() { _mm_pause(); }

// Takes the first few cache lines of these bytes from other CPUs, ahead of writing to them.
inline void PrepareToWrite(const void* start, size_t count) {
  for (size_t i = 0; i < std::min<size_t>(count, 512); i += 64)
    asm("prefetchw (%0)" : : "r"(static_cast<const char*>(start) + i));
}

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
}

// To be called before another thread or the GPU is told of such copies.
inline void FinishCopiesPastCaches() { _mm_sfence(); }

// Where a call has put its return address, given the caller's stack pointer.
inline const uintptr_t* ReturnAddressAt(uintptr_t stack_pointer) {
  return reinterpret_cast<const uintptr_t*>(stack_pointer) - 1;
}

}  // namespace mycudart
