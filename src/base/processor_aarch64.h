// processor_x86_64.h says what each of these is for.
#pragma once
#include <elf.h>
#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace mycudart {

inline constexpr char kDynamicLinker[] = "/lib/ld-linux-aarch64.so.1";
inline constexpr char kFirstGlibcVersion[] = "GLIBC_2.17";
inline constexpr char kMultiarchName[] = "aarch64-linux-gnu";
inline constexpr uint32_t kKindInLinkersCache = 0xa03;

constexpr bool FillsSlot(uint64_t type) {
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

// Most cores take no time for `yield`.
inline void Pause() { asm volatile("isb"); }

inline void PrepareToWrite(const void* start, size_t count) {
  for (size_t i = 0; i < std::min<size_t>(count, 512); i += 64)
    __builtin_prefetch(static_cast<const char*>(start) + i, /*for_writing=*/1);
}

// These cores notice a run of whole lines by themselves, and then do not read them first.
template <bool read_ahead>
void CopyPastCaches(char* to, const char* from, size_t count) {
  std::memcpy(to, from, count);
}

// An atomic operation orders them only for other CPUs, and not for the GPU.
inline void FinishCopiesPastCaches() { asm volatile("dmb osh" : : : "memory"); }

// It follows the frame pointer. In a frame that has none, it is near the low end. Its upper bits
// may be a signature.
class ReturnAddressFinder {
 public:
  const uintptr_t* Next(_Unwind_Context* frame) {
    constexpr uintptr_t kMostSearched = 1 << 16;
    const uintptr_t high = _Unwind_GetCFA(frame);
    const uintptr_t low = frame_pointer_ >= low_ && frame_pointer_ < high ? frame_pointer_ : low_;
    low_ = high;
    frame_pointer_ = _Unwind_GetGR(frame, 29);
    const auto* end = reinterpret_cast<const uintptr_t*>(std::min(high, low + kMostSearched));
    for (const auto* slot = reinterpret_cast<const uintptr_t*>(low); low != 0 && slot < end;
         ++slot) {
      if (*slot << 16 == _Unwind_GetIP(frame) << 16) return slot;
    }
    return nullptr;
  }

 private:
  // Of the frame before.
  uintptr_t low_ = 0;
  uintptr_t frame_pointer_ = 0;
};

}  // namespace mycudart
