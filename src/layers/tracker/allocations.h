#pragma once
#include <cuda.h>

namespace mycudart::layers::tracker {

// For a context that has ended.
void FreeAllOf(CUcontext context) noexcept;

}  // namespace mycudart::layers::tracker
