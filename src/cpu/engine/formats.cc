#include "cpu/engine/formats.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace mycudart::cpu {
namespace {

using ptx::Type;

struct Format {
  int Bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t Sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t Nan() const { return Sign() - 1; }
  // In a format that has no infinity, its NaN stands in that place.
  uint64_t Infinity() const {
    return has_infinity ? Nan() >> fraction_bits << fraction_bits : Nan();
  }

  int exponent_bits;
  int fraction_bits;
  int unused_bits = 0;  // Below the fraction.
  bool has_infinity = true;
};

Format FormatOf(Type type) {
  switch (type) {
    case Type::kE4m3:
      return {4, 3, 0, false};
    case Type::kE5m2:
      return {5, 2};
    case Type::kF16:
      return {5, 10};
    case Type::kBf16:
      return {8, 7};
    case Type::kTf32:
      return {8, 10, 13};
    default:
      return {8, 23};
  }
}

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

}  // namespace

double Decode(uint64_t bits, Type type) {
  if (type == Type::kF64) return std::bit_cast<double>(bits);
  if (type == Type::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const Format format = FormatOf(type);
  bits >>= format.unused_bits;
  const uint64_t magnitude = bits & format.Nan();
  const auto exponent = static_cast<int>(magnitude >> format.fraction_bits);
  const int scale = std::max(exponent, 1);
  const uint64_t significand = magnitude - (uint64_t(scale - 1) << format.fraction_bits);
  double value = double(significand) * PowerOfTwo(scale - format.Bias() - format.fraction_bits);
  if (magnitude >= format.Infinity())
    value = magnitude == format.Infinity() && format.has_infinity ? INFINITY : NAN;
  return (bits & format.Sign()) != 0 ? -value : value;
}

uint64_t Encode(double value, Type type, Rounding rounding, bool stays_finite) {
  if (type == Type::kF64) return std::bit_cast<uint64_t>(value);
  const Format format = FormatOf(type);
  if (std::isnan(value)) return format.Nan() << format.unused_bits;
  if (type == Type::kF32 && rounding == Rounding::kNearestEven && !stays_finite)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  const bool is_negative = std::signbit(value);
  uint64_t magnitude = format.Infinity();
  if (std::isfinite(value)) {
    // Counted in units of the last place, a carry moves on into the exponent by itself.
    const int own_exponent = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023;
    const int exponent = std::max(own_exponent, 1 - format.Bias());
    const double units = value * PowerOfTwo(format.fraction_bits - exponent);
    magnitude = static_cast<uint64_t>(std::abs(RoundToInteger(units, rounding))) +
                (uint64_t(exponent + format.Bias() - 1) << format.fraction_bits);
    stays_finite |= rounding == Rounding::kTowardZero ||
                    rounding == (is_negative ? Rounding::kUp : Rounding::kDown);
  }
  magnitude = std::min(magnitude, format.Infinity() - stays_finite);
  return (magnitude | (is_negative ? format.Sign() : 0)) << format.unused_bits;
}

double FlushToZero(double value, Type type) {
  const double least = PowerOfTwo(type == Type::kF64 ? -1022 : 1 - FormatOf(type).Bias());
  return std::abs(value) < least ? std::copysign(0.0, value) : value;
}

uint64_t EncodeFlushed(double value, Type type, Rounding rounding) {
  const double rounded = Decode(Encode(2 * value, type, rounding), type) / 2;
  const bool is_lost = FlushToZero(rounded, type) == 0;
  return Encode(is_lost ? std::copysign(0.0, value) : value, type, rounding);
}

double AddToOdd(double a, double b) {
  const double sum = a + b;
  const double part_of_b = sum - a;
  const double error = (a - (sum - part_of_b)) + (b - part_of_b);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<uint64_t>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

double RoundToInteger(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kTowardZero:
      return std::trunc(value);
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    case Rounding::kNearestAway:
      return std::round(value);
    default:
      return std::rint(value);
  }
}

}  // namespace mycudart::cpu
