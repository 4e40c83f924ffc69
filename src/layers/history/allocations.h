// The journal's table of allocations, which tells a freed or stray pointer from a good one.
#pragma once
#include <cuda.h>

namespace mycudart::layers::history {

void WatchAllocations();

void FreeVariablesOf(const void* code) noexcept;  // A module or a library.
void FreeAllOf(CUcontext context) noexcept;

}  // namespace mycudart::layers::history
