// What one load or store of a warp costs. Each function takes the addresses of its active lanes.
#pragma once
#include <array>
#include <cstdint>

#include "cpu/engine/lanes.h"

namespace mycudart::cpu::checks {

struct Cost {
  unsigned actual = 0;
  unsigned least = 0;  // If the same bytes lay side by side.
};

using Addresses = std::array<uint64_t, kLanes>;

// The sectors of 32 bytes that it touches in global memory.
Cost CountSectors(const Addresses& addresses, Mask lanes, unsigned bytes);

// Its passes through the 32 banks of shared memory, each of which serves one word in a pass. Half a
// warp is served at a time for 8 bytes, and a quarter for 16.
Cost CountPasses(const Addresses& addresses, Mask lanes, unsigned bytes);

}  // namespace mycudart::cpu::checks
