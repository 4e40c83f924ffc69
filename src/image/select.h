// Which image of a container runs on a GPU.
#pragma once
#include <cstdint>

#include "image/container.h"

namespace mycudart::image {

enum class Accept : std::uint8_t { kCubinOrPtx, kOnlyPtx };

// What CUDA_FORCE_PTX_JIT and the CPU device allow. The driver would load a bare cubin in spite of
// that variable.
Accept AcceptedImages();

// The best cubin that fits architecture `gpu`, else the best PTX, else null. The best is the one
// for the newest architecture and, among those, the least portable.
const Entry* Select(const Container& container, int gpu, Accept accept = Accept::kCubinOrPtx);

// Whether the driver may find a better image than Select does, among those that are opaque to us.
bool IsLeftToDriver(const Container& container);

// One entry that stands for all of a container's, as ReadContainer gave them: WriteContainer makes
// that container of it again.
Entry DriversChoice(const Container& container, int gpu);

}  // namespace mycudart::image
