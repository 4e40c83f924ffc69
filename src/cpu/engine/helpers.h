// The host threads that share a launch's blocks: one for each CPU that the process may use.
#pragma once
#include <absl/functional/function_ref.h>

#include <cstdint>

namespace mycudart::cpu {

unsigned WorkerCount();

// Runs `work` on this thread, and meanwhile on up to `most` helpers as they become free. Returns
// when all who began it have ended. `work` must not throw.
void RunWithHelpers(uint64_t most, absl::FunctionRef<void()> work);

}  // namespace mycudart::cpu
