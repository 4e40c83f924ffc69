#pragma once
#include <elf.h>
#include <emmintrin.h>
#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace mycudart {

inline constexpr char kDynamicLinker[] = "/lib64/ld-linux-x86-64.so.2";
inline constexpr char kFirstGlibcVersion[] = "GLIBC_2.2.5";
inline constexpr char kMultiarchName[] = "x86_64-linux-gnu";
inline constexpr uint32_t kKindInLinkersCache = 0x303;

// Whether that kind of relocation fills in a slot through which an import is called.
constexpr bool FillsSlot(uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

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

// Takes the frames of a stack in turn, and says where the return address into each is kept. Null if
// it is not on the stack, as after a signal. That may also be so for the first.
class ReturnAddressFinder {
 public:
  const uintptr_t* Next(_Unwind_Context* frame) {
    const uintptr_t* slot = reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(frame)) - 1;
    return *slot == _Unwind_GetIP(frame) ? slot : nullptr;
  }
};

}  // namespace mycudart
