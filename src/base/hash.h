#pragma once
#include <cstdint>

namespace mycudart {

// Spreads an address or a counter over that many bits, by Fibonacci hashing.
constexpr uint64_t HashTo(int bits, uint64_t key) {
  return key * 0x9E3779B97F4A7C15 >> (64 - bits);
}

}  // namespace mycudart
