// Floating-point formats of up to 32 bits. A double holds each of their values exactly.
#pragma once
#include <bit>
#include <cstdint>

#include "ptx/type.h"

namespace mycudart::cpu {

enum class Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

double Decode(uint64_t bits, ptx::Type type);

// Decode for f16, in a form that can be vectorised.
inline float HalfToFloat(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t bias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const float value = magnitude < 0x400
                          ? static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F
                          : std::bit_cast<float>((magnitude << 13) + (bias << 23));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) | (bits & 0x8000U) << 16);
}

// A GPU has one NaN for f32, and keeps the payloads of f64.
inline float Canonical(float value) {
  return value == value ? value : std::bit_cast<float>(0x7FFFFFFF);
}
inline double Canonical(double value) { return value; }

// A NaN becomes the GPU's own, with all bits set but the sign. With `stays_finite`, what is too
// large becomes the largest finite value.
uint64_t Encode(double value, ptx::Type type, Rounding rounding = Rounding::kNearestEven,
                bool stays_finite = false);

// A subnormal value of that type becomes zero, and keeps its sign.
double FlushToZero(double value, ptx::Type type);

// Encode for .ftz. A GPU rounds as if exponents had no lower limit, and then flushes.
uint64_t EncodeFlushed(double value, ptx::Type type, Rounding rounding = Rounding::kNearestEven);

// The sum, with its last bit set if it is inexact. Rounding that to a narrower format gives what
// rounding the exact sum would.
double AddToOdd(double a, double b);

double RoundToInteger(double value, Rounding rounding);

}  // namespace mycudart::cpu
