// cvt, between any two of the integer and floating-point types.
#include <algorithm>
#include <cmath>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

void IntegerToInteger(Form& form, Type to, Type from) {
  const bool saturates = form.Take("sat");
  const bool is_simple = !saturates && ptx::BitsOf(to) >= 16 && ptx::BitsOf(from) >= 16 &&
                         (ptx::BitsOf(to) >= 32 || !ptx::IsSigned(to));
  if (!is_simple) {
    return form.ComputeEach(to, {from}, [=](const Arguments& x) {
      return saturates ? Clamp(NumberOf(x[0], from), to) : x[0];
    });
  }
  form.ExpectOperands(2);
  WithInteger(form, from, [&]<typename From>() {
    WithBits(form, to, [&]<typename To>() {
      form.EmitMap(
          Reg<To>{form.Result(form[0], to).slot}, [](From a) { return static_cast<To>(a); },
          form.In<From>(form[1]));
    });
  });
}

// Two saturated values, below whatever of the third operand still fits.
void PackIntegers(Form& form) {
  form.Take("sat");
  const Type to = form.TakeType();
  const Type from = form.TakeType();
  const auto pack = [to, bits = ptx::BitsOf(to)](const Arguments& x) {
    const auto field = [&](uint64_t a) { return Extend(Clamp(int64_t(a), to), bits, false); };
    return (x[2] << bits | field(x[0])) << bits | field(x[1]);
  };
  if (ptx::BitsOf(to) > 16) form.Refuse();
  if (form.size() == 3) return form.ComputeEach(Type::kB32, {from, from}, pack);
  form.ComputeEach(Type::kB32, {from, from, form.TakeType()}, pack);
}

// Exact if it fits, and otherwise with its last bit set: see AddToOdd.
double ToDoubleToOdd(__int128 number) {
  const __int128 low = number & UINT32_MAX;
  return AddToOdd(static_cast<double>(static_cast<int64_t>((number - low) >> 32)) * 0x1p32,
                  static_cast<uint32_t>(low));
}

void IntegerToFloat(Form& form, Type to, Type from) {
  const Rounding rounding = TakeRounding(form).value_or(Rounding::kNearestEven);
  const bool saturates = form.Take("sat");
  form.Take("ftz");
  const bool is_native =
      to == Type::kF64 || (to == Type::kF32 && rounding == Rounding::kNearestEven);
  if (saturates || !is_native || ptx::BitsOf(from) == 8) {
    return form.ComputeEach(to, {from}, [=](const Arguments& x) {
      const double value = ToDoubleToOdd(NumberOf(x[0], from));
      return Encode(saturates ? Saturate(value) : value, to, rounding);
    });
  }
  WithHostRounding(form, rounding, [&] {
    WithInteger(form, from, [&]<typename From>() {
      WithReal(form, to, [&]<typename To>() {
        // Rounding down, some ways of converting zero end in a subtraction that gives -0.
        form.Compute([](From a) { return a == 0 ? To{0} : static_cast<To>(a); });
      });
    });
  });
}

std::optional<Rounding> TakeIntegerRounding(Form& form) {
  const std::optional<unsigned> choice = form.TakeAnyOf({"rni", "rzi", "rmi", "rpi"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

void FloatToInteger(Form& form, Type to, Type from) {
  const std::optional<Rounding> rounding = TakeIntegerRounding(form);
  if (!rounding) form.Refuse();
  const bool flushes = form.Take("ftz") && from == Type::kF32;
  form.Take("sat");
  if (to == Type::kS32 && from == Type::kF32 && rounding == Rounding::kTowardZero) {
    return form.Compute([](float a) {
      const auto whole = static_cast<int32_t>(std::abs(a) < 0x1p31F ? a : 0);
      return a >= 0x1p31F ? INT32_MAX : a <= -0x1p31F ? INT32_MIN : whole;
    });
  }
  const bool is_wide = from == Type::kF64 || ptx::BitsOf(to) == 64;
  const uint64_t of_nan = is_wide ? uint64_t{1} << (ptx::BitsOf(to) - 1) : 0;
  form.ComputeEach(to, {from}, [=, mode = *rounding](const Arguments& x) {
    const double value = Decode(x[0], from);
    if (std::isnan(value)) return of_nan;
    const double whole = RoundToInteger(flushes ? FlushToZero(value, from) : value, mode);
    if (std::abs(whole) < 0x1p63) return Clamp(static_cast<int64_t>(whole), to);
    return Clamp(static_cast<__int128>(std::clamp(whole, -0x1p65, 0x1p65)), to);
  });
}

void FloatToFloat(Form& form, Type to, Type from) {
  const std::optional<Rounding> to_integer = TakeIntegerRounding(form);
  const Rounding rounding = form.Take("rna") ? Rounding::kNearestAway
                                             : TakeRounding(form).value_or(Rounding::kNearestEven);
  const bool flushes = form.Take("ftz");
  const bool saturates = form.Take("sat");
  const bool rectifies = form.Take("relu");
  const bool stays_finite = form.Take("satfinite");
  if (!to_integer && !flushes && !saturates && rounding == Rounding::kNearestEven) {
    if (to == Type::kF32 && from == Type::kF16)
      return form.Compute([](uint16_t a) { return Canonical(HalfToFloat(a)); });
    if (to == Type::kF32 && from == Type::kBf16)
      return form.Compute([](uint32_t a) { return a << 16; });
    if (to == Type::kF64 && from == Type::kF32)
      return form.Compute([](float a) { return double{a}; });
    if (to == Type::kF32 && from == Type::kF64)
      return form.Compute([](double a) { return float(a); });
  }
  const Type in = ptx::ElementOf(from), out = ptx::ElementOf(to);
  const auto convert = [=](uint64_t bits) -> uint64_t {
    double value = Decode(bits, in);
    if (flushes && in == Type::kF32) value = FlushToZero(value, in);
    if (to_integer) value = RoundToInteger(value, *to_integer);
    if (saturates) value = Saturate(value);
    if (rectifies && value <= 0) value = 0;
    if (flushes && out == Type::kF32) return EncodeFlushed(value, out, rounding);
    return Encode(value, out, rounding, stays_finite);
  };
  if (!ptx::IsPair(to))
    return form.ComputeEach(to, {from}, [=](const Arguments& x) { return convert(x[0]); });
  const auto pair = [=](uint64_t high, uint64_t low) {
    return convert(high) << ptx::BitsOf(out) | convert(low);
  };
  if (!ptx::IsPair(from))
    return form.ComputeEach(to, {from, from}, [=](const Arguments& x) { return pair(x[0], x[1]); });
  form.ComputeEach(to, {from},
                   [=](const Arguments& x) { return pair(x[0] >> ptx::BitsOf(in), x[0]); });
}

void Convert(Form& form) {
  if (form.Take("pack")) return PackIntegers(form);
  const Type to = form.TakeType();
  const Type from = form.TakeType();
  for (const Type type : {to, from}) {
    if (ptx::BitsOf(type) < 8 || ptx::IsUntyped(type) || type == Type::kF32x2) form.Refuse();
  }
  if (ptx::IsFloat(from)) return (ptx::IsFloat(to) ? FloatToFloat : FloatToInteger)(form, to, from);
  (ptx::IsFloat(to) ? IntegerToFloat : IntegerToInteger)(form, to, from);
}

constexpr Opcode kConversions[] = {{"cvt", Convert}};

}  // namespace

Family ConversionFamily() { return kConversions; }

}  // namespace mycudart::cpu
