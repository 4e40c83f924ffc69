// The journal's table of allocations, which tells a freed or stray pointer from a good one.
#pragma once
#include <cuda.h>

namespace mycudart::layers::tracker {

// For a context that has ended.
void FreeAllOf(CUcontext context) noexcept;

}  // namespace mycudart::layers::tracker
