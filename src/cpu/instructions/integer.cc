// Integer arithmetic.
#include <algorithm>

#include "cpu/instructions/arithmetic.h"

namespace mycudart::cpu {
namespace {

using Int128 = __int128;

// The high or the low half of the product. Unsigned arithmetic wraps where signed would overflow.
uint64_t HalfOfProduct(uint64_t a, uint64_t b, Type type, bool is_high) {
  using Unsigned = unsigned __int128;
  const Unsigned product = Unsigned(NumberOf(a, type)) * Unsigned(NumberOf(b, type));
  return static_cast<uint64_t>(product >> (is_high ? ptx::BitsOf(type) : 0));
}

// add, sub and mad that read or write the carry flag.
void WithCarry(Form& form, Type type, bool writes_carry) {
  const bool reads_carry = form.opcode().ends_with('c');
  const bool subtracts = form.opcode().starts_with("sub");
  const bool multiplies = form.opcode().starts_with("mad");
  const bool is_high = multiplies && form.TakeOneOf({"lo", "hi"}) == 1;
  form.ExpectOperands(multiplies ? 4 : 3);
  const Value a = form.Source(form[1], type), b = form.Source(form[2], type);
  const Value last = multiplies ? form.Source(form[3], type) : b;
  const Value out = form.Result(form[0], type), flag = form.scope().carry_flag();
  const unsigned bits = ptx::BitsOf(type);
  form.Emit([=](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) {
      const auto get = [&](Value v) {
        return Extend(warp.Get(v, lane), bits, ptx::IsSigned(type));
      };
      const uint64_t first = multiplies ? HalfOfProduct(get(a), get(b), type, is_high) : get(a);
      // A subtraction adds the complement, so that its flag is set when it did not borrow.
      const Int128 sum = Int128{Extend(first, bits, false)} +
                         Extend(subtracts ? ~get(last) : get(last), bits, false) +
                         (reads_carry ? warp.Get(flag, lane) : subtracts);
      warp.Set(out, lane, static_cast<uint64_t>(sum));
      if (writes_carry) warp.Set(flag, lane, static_cast<uint64_t>(sum >> bits));
    }
  });
}

void AddOrSubtract(Form& form, Type type) {
  const bool subtracts = form.opcode() == "sub";
  if (const bool saturates = form.Take("sat"); saturates || ptx::IsPair(type)) {
    return ComputeElements(form, type, 2, [=, element = ptx::ElementOf(type)](const Arguments& x) {
      const Int128 sum = NumberOf(x[0], type) + (subtracts ? -1 : 1) * NumberOf(x[1], type);
      return saturates ? Clamp(sum, element) : static_cast<uint64_t>(sum);
    });
  }
  WithRegister(form, type, [&]<typename T>() {
    if (subtracts) return form.Compute([](T a, T b) -> T { return a - b; });
    form.Compute([](T a, T b) -> T { return a + b; });
  });
}

void Multiply(Form& form, Type type) {
  enum : uint8_t { kLow, kHigh, kWide };
  const unsigned part = form.TakeOneOf({"lo", "hi", "wide"});
  const bool adds = form.opcode() == "mad";
  if (part == kLow) {
    return WithRegister(form, type, [&]<typename T>() {
      if (adds) return form.Compute([](T a, T b, T c) -> T { return a * b + c; });
      form.Compute([](T a, T b) -> T { return a * b; });
    });
  }
  if (part == kWide) {
    return WithInteger(form, type, [&]<typename T>() {
      using Wide = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
      if constexpr (sizeof(T) == 8) {
        form.Refuse();
      } else if (adds) {
        form.Compute([](T a, T b, Wide c) -> Wide { return Wide(a) * Wide(b) + c; });
      } else {
        form.Compute([](T a, T b) -> Wide { return Wide(a) * Wide(b); });
      }
    });
  }
  if (!adds && type == Type::kU32)
    return form.Compute([](uint32_t a, uint32_t b) -> uint32_t { return uint64_t{a} * b >> 32; });
  if (!adds && type == Type::kS32)
    return form.Compute([](int32_t a, int32_t b) -> uint32_t { return int64_t{a} * b >> 32; });
  const bool saturates = adds && form.Take("sat");
  ComputeElements(form, type, adds ? 3 : 2, [=](const Arguments& x) {
    const uint64_t sum = HalfOfProduct(x[0], x[1], type, true) + x[2];
    return saturates ? Clamp(NumberOf(sum, type), type) : sum;
  });
}

void Multiply24(Form& form, Type type) {
  const bool is_high = form.TakeOneOf({"lo", "hi"}) == 1;
  const bool saturates = form.Take("sat");
  const bool is_signed = ptx::IsSigned(type);
  ComputeElements(form, type, form.opcode() == "mad24" ? 3 : 2, [=](const Arguments& x) {
    const uint64_t product = Extend(x[0], 24, is_signed) * Extend(x[1], 24, is_signed);
    const uint64_t sum = Extend(product >> (is_high ? 16 : 0), 32, is_signed) + x[2];
    return saturates ? Clamp(NumberOf(sum, type), type) : sum;
  });
}

void Divide(Form& form, Type type) {
  const bool wants_rest = form.opcode() == "rem";
  if (type == Type::kS32) {
    // A double's quotient is exact enough, and unlike an integer's it has vector instructions.
    return form.Compute([=](int32_t a, int32_t b) -> uint32_t {
      const double divisor = b == 0 || (b == -1 && a == INT32_MIN) ? 1 : b;
      const uint32_t quotient = static_cast<int32_t>(a / divisor);
      return b == 0 ? UINT32_MAX : wants_rest ? a - quotient * b : quotient;
    });
  }
  ComputeElements(form, type, 2, [=](const Arguments& x) -> uint64_t {
    const auto a = static_cast<int64_t>(x[0]), b = static_cast<int64_t>(x[1]);
    if (b == 0) return UINT64_MAX;  // The ISA leaves it open. This is what a GPU gives.
    if (!ptx::IsSigned(type)) return wants_rest ? x[0] % x[1] : x[0] / x[1];
    if (b == -1) return wants_rest ? 0 : -x[0];
    return wants_rest ? a % b : a / b;
  });
}

void MinOrMax(Form& form, Type type) {
  const bool is_max = form.opcode() == "max";
  if (const bool rectifies = form.Take("relu"); rectifies || ptx::IsPair(type)) {
    return ComputeElements(form, type, 2, [=](const Arguments& x) {
      const Int128 a = NumberOf(x[0], type), b = NumberOf(x[1], type);
      const Int128 chosen = is_max ? std::max(a, b) : std::min(a, b);
      return static_cast<uint64_t>(rectifies && chosen < 0 ? 0 : chosen);
    });
  }
  WithInteger(form, type, [&]<typename T>() {
    if (is_max) return form.Compute([](T a, T b) -> T { return a < b ? b : a; });
    form.Compute([](T a, T b) -> T { return a < b ? a : b; });
  });
}

void DotProduct(Form& form, Type a_type) {
  const Type b_type = form.TakeType();
  const unsigned terms = form.opcode() == "dp4a" ? 4 : 2;
  const unsigned first_b = terms == 2 ? 2 * form.TakeOneOf({"lo", "hi"}) : 0;
  form.ComputeEach(Type::kB32, {a_type, b_type, Type::kB32}, [=](const Arguments& x) {
    uint64_t sum = x[2];
    for (unsigned i = 0, bits = 32 / terms; i < terms; ++i) {
      sum += Extend(x[0] >> (bits * i), bits, ptx::IsSigned(a_type)) *
             Extend(x[1] >> (8 * (first_b + i)), 8, ptx::IsSigned(b_type));
    }
    return sum;
  });
}

}  // namespace

void TranslateInteger(Form& form, Type type) {
  const std::string_view opcode = form.opcode();
  if (ptx::BitsOf(type) < 16 || ptx::IsUntyped(type)) form.Refuse();
  const bool writes_carry = form.Take("cc");
  if (opcode == "addc" || opcode == "subc" || opcode == "madc")
    return WithCarry(form, type, writes_carry);
  if (writes_carry && (opcode == "add" || opcode == "sub" || opcode == "mad"))
    return WithCarry(form, type, true);
  if (writes_carry) form.Refuse();
  if (opcode == "add" || opcode == "sub") return AddOrSubtract(form, type);
  if (opcode == "min" || opcode == "max") return MinOrMax(form, type);
  if (ptx::IsPair(type)) form.Refuse();
  if (opcode == "mul" || opcode == "mad") return Multiply(form, type);
  if (opcode == "mul24" || opcode == "mad24") return Multiply24(form, type);
  if (opcode == "div" || opcode == "rem") return Divide(form, type);
  if (opcode == "dp2a" || opcode == "dp4a") return DotProduct(form, type);
  if (opcode == "neg")
    return WithRegister(form, type,
                        [&]<typename T>() { form.Compute([](T a) -> T { return -a; }); });
  if (opcode == "abs") {
    return ComputeElements(
        form, type, 1, [=](const Arguments& x) { return NumberOf(x[0], type) < 0 ? -x[0] : x[0]; });
  }
  if (opcode != "sad") form.Refuse();
  ComputeElements(form, type, 3, [=](const Arguments& x) {
    return x[2] + (NumberOf(x[0], type) < NumberOf(x[1], type) ? x[1] - x[0] : x[0] - x[1]);
  });
}

}  // namespace mycudart::cpu
