// Device, pinned and managed memory, all of which is host memory here.
#pragma once
#include "dryrun/machine.h"

namespace mycudart::dryrun {

enum class MemoryKind : uint8_t { kDevice, kPinned, kManaged, kVariable };

// Zeroed memory, or null if there is too little.
void* Allocate(size_t size, MemoryKind kind, CUcontext context);

// Whether all of the range lies in one allocation.
bool IsAllocated(const void* start, size_t size);

// Only for use inside Call. It knows no arrays.
CUresult CopyBox(const CUDA_MEMCPY3D& copy);

}  // namespace mycudart::dryrun
