// The device memory that the driver reserves for kernels' stacks. It grows at the first launch of a
// kernel that needs more, and follows cudaLimitStackSize.
#pragma once
#include "layers/launch.h"

namespace mycudart::layers::tracker {

// Counts what the current context has now. Only the shim's journal and a recording show it.
void NoteStacks() noexcept;

// For a launch that the driver had no memory for.
[[gnu::cold]] void NoteShortageOfStacks(const KernelLaunch& launch) noexcept;

}  // namespace mycudart::layers::tracker
