#pragma once
#include <cuda.h>

namespace mycudart::layers::tracker {

// For a context that has ended.
void FreeAllOf(CUcontext context) noexcept;

// So much device memory was refused, or given. Allocators free their caches and try again, so
// getting as much ends a shortage.
void NoteShortage(size_t size) noexcept;
void NoteSupply(size_t size) noexcept;

}  // namespace mycudart::layers::tracker
