// Large copies between pageable memory and a device. The driver moves such a copy through its own
// pinned buffer on one thread; here, several threads share the work.
#pragma once
#include <optional>

#include "driver/status.h"

namespace mycudart {

// Below this, starting the threads costs what they gain. And from half of it on, the driver's own
// copy waits for the stream as ours does, also if it is called asynchronous.
inline constexpr size_t kLeastStagedCopy = 8 << 20;

// Does the copy in the order of `stream`, and waits for it. Returns nothing, having copied nothing,
// if it is better left to the driver. To be called after EnsureContext.
std::optional<Status> TryStagedCopy(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                                    CUstream stream);

}  // namespace mycudart
