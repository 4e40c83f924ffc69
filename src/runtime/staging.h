// Large copies between pageable memory and a device. The driver moves such a copy through its own
// pinned buffer on one thread; here, several threads share the work.
#pragma once
#include <optional>

#include "driver/status.h"
#include "runtime/staging_rules.h"

namespace mycudart {

// Does the copy as one operation in `stream`, and waits for it. Returns nothing, having copied
// nothing, if it is better left to the driver. To be called after EnsureContext.
std::optional<Status> TryStagedCopy(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                                    CUstream stream);

}  // namespace mycudart
