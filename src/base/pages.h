#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace mycudart {

// Has the kernel take each page's fault now, which is cheaper than one by one. It fails where an
// access would raise a signal, and also before Linux 5.14, which lacks this advice.
inline bool TakeFaults(void* start, size_t size, bool for_writing) {
  constexpr int kPopulateRead = 22;
  constexpr int kPopulateWrite = 23;
  const size_t head = reinterpret_cast<uintptr_t>(start) % getpagesize();
  return madvise(static_cast<char*>(start) - head, head + size,
                 for_writing ? kPopulateWrite : kPopulateRead) == 0;
}

}  // namespace mycudart
