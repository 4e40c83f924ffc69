// Floating-point formats of up to 32 bits. A double holds each of their values exactly.
#pragma once
#include <cstdint>

#include "ptx/type.h"

namespace mycudart::cpu {

enum class Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

double Decode(uint64_t bits, ptx::Type type);

// A NaN becomes the GPU's own, with all bits set but the sign. With `stays_finite`, what is too
// large becomes the largest finite value.
uint64_t Encode(double value, ptx::Type type, Rounding rounding = Rounding::kNearestEven,
                bool stays_finite = false);

// A subnormal value of that type becomes zero, and keeps its sign.
double FlushToZero(double value, ptx::Type type);

// The sum, with its last bit set if it is inexact. Rounding that to a narrower format gives what
// rounding the exact sum would.
double AddToOdd(double a, double b);

double RoundToInteger(double value, Rounding rounding);

}  // namespace mycudart::cpu
