#pragma once
#include <cstdint>

namespace mycudart {

// Spreads an address or a counter over that many bits, by Fibonacci hashing.
constexpr uint64_t HashTo(int bits, uint64_t key) {
  return key * 0x9E3779B97F4A7C15 >> (64 - bits);
}

// Adds a word to the hash of a sequence. Two sequences as good as never get the same one.
constexpr uint64_t Mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

}  // namespace mycudart
