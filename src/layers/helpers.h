// Threads that stand by to share a piece of work on memory, so that none has to be started for it.
#pragma once
#include <absl/functional/function_ref.h>

#include <cstddef>

namespace mycudart::layers {

// Has one of them start the others and then do `first`, while the caller goes on. The first call
// decides how many there are.
void StartHelpers(int count, void (*first)() = nullptr);

// Calls `work` with each number below `pieces`, on this thread and on up to that many helpers.
// If they are busy with another thread's work, this one does it all.
void Share(size_t pieces, int helpers, absl::FunctionRef<void(size_t)> work);

// Gives the range its memory now, apart from ends of less than a huge page. It changes no byte, and
// raises no signal.
void Populate(void* start, size_t size, int helpers);

inline constexpr size_t kHugePage = 2 << 20;

// Zeroed, and aligned to a huge page. Null if there is no room. munmap frees it.
void* MapHugePages(size_t size);

}  // namespace mycudart::layers
