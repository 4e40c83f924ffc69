// The checks of what streams do beside kernels. Memory that is not checked has a null shadow.
#pragma once
#include <atomic>
#include <cstddef>

#include "cpu/engine/memory.h"

namespace mycudart::cpu::checks {

struct CopyEnd {
  const Shadow* shadow;
  const std::byte* start;
};

void CheckCopy(const CopyEnd& to, const CopyEnd& from, size_t size, bool goes_to_host);
void CheckFill(const Shadow* shadow, const std::byte* start, size_t size);

// For a value that a stream writes in order to tell somebody how far it has come.
void NoteSignal(const Shadow* shadow, const std::byte* start, size_t size);

// Whether anything has happened that a spinning thread may be waiting for.
inline constinit std::atomic<bool> has_progressed{false};
inline void NoteProgress() {
  if (!has_progressed.load(std::memory_order_relaxed)) has_progressed = true;
}

}  // namespace mycudart::cpu::checks
