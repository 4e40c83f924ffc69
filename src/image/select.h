// Which image of a container runs on a GPU.
#pragma once
#include <cstdint>

#include "image/container.h"

namespace mycudart::image {

enum class Accept : std::uint8_t { kCubinOrPtx, kOnlyPtx };

// The best cubin that fits architecture `gpu`, else the best PTX, else null. The best is the one
// for the newest architecture and, among those, the least portable.
const Entry* Select(const Container& container, int gpu, Accept accept = Accept::kCubinOrPtx);

}  // namespace mycudart::image
