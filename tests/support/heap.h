// For tests that memory stays flat.
#pragma once
#include <malloc.h>

#include <vector>

namespace mycudart::test {

// A setting for the process that is measured. Freed blocks in a thread's cache count as in use, and
// how many there are depends on things such as the length of a path.
inline constexpr char kExactHeap[] = "GLIBC_TUNABLES=glibc.malloc.tcache_count=0";

inline long long HeapInUse() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return static_cast<long long>(heap.uordblks) + static_cast<long long>(heap.hblkhd);
}

// What `count` calls of `round` leave on the heap. The holes that each leaves are filled before the
// next, so that a driver's handles keep getting new addresses, as they do in a real program.
template <typename Round>
long long HeapGrowth(int count, const Round& round) {
  const long long before = HeapInUse();
  {
    std::vector<std::vector<char>> filling;
    for (int i = 0; i < count; ++i) {
      round();
      for (size_t size = 256; size > 0; size -= 4) filling.emplace_back(size);
    }
  }
  return HeapInUse() - before;
}

}  // namespace mycudart::test
