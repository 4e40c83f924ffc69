// When many warps fail an assertion, the driver often gives up on its dump. So under `mycudart
// debug` the GPU itself notes in the journal when a launch with assertions begins and ends.
#pragma once
#include "layers/kernels.h"

namespace mycudart::layers::tracker {

bool HasAssertions(KernelRecord& kernel) noexcept;

// Has the GPU set Journal::running for that stream, once it gets that far.
void MarkRunning(CUstream stream, uint32_t index, uint64_t launch) noexcept;

}  // namespace mycudart::layers::tracker
