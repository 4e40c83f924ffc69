// Comparisons, and selections by them.
#include <cmath>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

unsigned TakeComparison(Form& form) {
  if (const auto is_unsigned = form.TakeAnyOf({"lo", "ls", "hi", "hs"}))
    return std::array{1, 3, 4, 6}[*is_unsigned];
  return 1 + form.TakeOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu",
                             "gtu", "neu", "geu"});
}

template <typename T>
void EmitNativeComparison(Form& form, unsigned holds, Reg<bool> out) {
  Reg<T> a = form.In<T>(form[1]), b = form.In<T>(form[2]);
  // Three tests and their opposites serve for all but a few of floating point.
  constexpr unsigned kAll = std::is_integral_v<T> ? 7 : 15;
  const bool inverts = std::is_integral_v<T> ? std::popcount(holds) == 2 : holds >= kUnordered;
  unsigned test = inverts ? kAll & ~holds : holds;
  if ((test & (kLess | kGreater)) == kGreater) {
    std::swap(a, b);
    test ^= kLess | kGreater;
  }
  const auto emit = [&](auto compare) {
    form.EmitMap(out, [=](T x, T y) { return compare(x, y) != inverts; }, a, b);
  };
  if (test == kLess) return emit(std::less());
  if (test == kEqual) return emit(std::equal_to());
  if constexpr (std::is_floating_point_v<T>) {
    if (test == (kLess | kEqual)) return emit(std::less_equal());
    if (test == (kLess | kGreater)) return emit([](T x, T y) -> bool { return (x < y) | (y < x); });
    return emit([](T x, T y) { return !std::isunordered(x, y); });
  }
  form.Refuse();
}

// Compares operands 1 and 2. The second result is the opposite of the first, or for a pair is that
// of the upper halves.
std::array<Reg<bool>, 2> EmitComparison(Form& form, Type type, Reg<bool> first, bool wants_second) {
  const unsigned holds = TakeComparison(form);
  const bool flushes = form.Take("ftz");
  const std::array results = {first, form.Temporary<bool>()};
  const Type element = ptx::ElementOf(type);
  const auto native = [&]<typename T>() { EmitNativeComparison<T>(form, holds, first); };
  if (!ptx::IsFloat(type)) {
    WithInteger(form, type, native);
  } else if (!flushes && ptx::BitsOf(element) >= 32) {
    WithReal(form, type, native);
  } else {
    for (unsigned half = 0; half <= ptx::IsPair(type); ++half) {
      form.EmitMap(
          results[half],
          [=](uint32_t x, uint32_t y) {
            double a = Decode(x >> (16 * half), element), b = Decode(y >> (16 * half), element);
            if (flushes) a = FlushToZero(a, element), b = FlushToZero(b, element);
            return (holds & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
          },
          Reg<uint32_t>{form.Source(form[1], type).slot},
          Reg<uint32_t>{form.Source(form[2], type).slot});
    }
  }
  if (wants_second && !ptx::IsPair(type))
    form.Emit([=](Warp& warp) { warp.SetLanes(results[1], ~warp[results[0]].lanes); });
  return results;
}

// Likewise, and combines each result with the fourth operand if there is one.
std::array<Reg<bool>, 2> EmitCombinedComparison(Form& form, Type type) {
  const std::optional<unsigned> logic = form.TakeAnyOf({"and", "or", "xor"});
  const std::array results = EmitComparison(form, type, form.Temporary<bool>(), true);
  form.ExpectOperands(logic ? 4 : 3);
  if (!logic) return results;
  form.Emit([=, other = form.In<bool>(form[3])](Warp& warp) {
    for (const Reg<bool> result : results) {
      const Mask a = warp[result].lanes, b = warp[other].lanes;
      warp.SetLanes(result, *logic == 0 ? a & b : *logic == 1 ? a | b : a ^ b);
    }
  });
  return results;
}

void SetPredicate(Form& form) {
  const Type type = form.TakeType();
  const std::span<const Operand> outs = form.Parts(form[0]);
  if (outs.size() == 1 && form.size() == 3) {
    EmitComparison(form, type, form.Out<bool>(outs[0]), false);
    return;
  }
  const std::array results = EmitCombinedComparison(form, type);
  for (size_t i = 0; i < std::min(outs.size(), results.size()); ++i)
    form.EmitCopy(form.Result(outs[i], Type::kPred), {results[i].slot, Width::kPredicate});
}

void SetValue(Form& form) {
  const Type result = form.TakeType();
  const Type type = form.TakeType();
  const auto [low, high] = EmitCombinedComparison(form, type);
  const uint32_t yes = ptx::IsFloat(result) ? Encode(1, ptx::ElementOf(result)) : UINT32_MAX;
  const uint32_t if_low = ptx::IsPair(type) ? yes & 0xFFFF : yes;
  const uint32_t if_high = ptx::IsPair(type) ? yes << 16 : 0;
  form.EmitMap(
      form.Out<uint32_t>(form[0]),
      [=](bool a, bool b) { return (a ? if_low : 0) | (b ? if_high : 0); }, low, high);
}

void EmitSelection(Form& form, Type type, Reg<bool> condition) {
  form.ExpectOperands(4);
  WithRegister(form, type, [&]<typename T>() {
    form.EmitMap(
        Reg<T>{form.Result(form[0], type).slot}, [](T a, T b, bool c) { return c ? a : b; },
        Reg<T>{form.Source(form[1], type).slot}, Reg<T>{form.Source(form[2], type).slot},
        condition);
  });
}

void SelectByPredicate(Form& form) { EmitSelection(form, form.TakeType(), form.In<bool>(form[3])); }

void SelectBySign(Form& form) {
  const Type type = form.TakeType();
  const Reg<bool> condition = form.Temporary<bool>();
  if (form.TakeOneOf({"s32", "f32"}) == 0) {
    form.EmitMap(condition, [](int32_t c) { return c >= 0; }, form.In<int32_t>(form[3]));
  } else {
    const float least = form.Take("ftz") ? std::nextafter(-0x1p-126F, 0.0F) : 0;
    form.EmitMap(condition, [=](float c) { return c >= least; }, form.In<float>(form[3]));
  }
  EmitSelection(form, type, condition);
}

constexpr Opcode kComparisons[] = {
    {"setp", SetPredicate}, {"set", SetValue}, {"selp", SelectByPredicate}, {"slct", SelectBySign}};

}  // namespace

Family ComparisonFamily() { return kComparisons; }

}  // namespace mycudart::cpu
