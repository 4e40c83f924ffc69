// Logic, shifts and bit fields.
#include <algorithm>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

constexpr Type kWord = Type::kU32;

uint64_t LowBits(uint64_t count) { return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

template <typename Operation>
void Logic(Form& form) {
  const Type type = form.TakeType();
  if (type != Type::kPred) {
    return WithRegister(form, type, [&]<typename T>() {
      form.Compute([](T a, T b) -> T { return Operation()(a, b); });
    });
  }
  form.ExpectOperands(3);
  form.Emit([a = form.In<bool>(form[1]), b = form.In<bool>(form[2]), out = form.Out<bool>(form[0])](
                Warp& warp) { warp.SetLanes(out, Operation()(warp[a].lanes, warp[b].lanes)); });
}

void Not(Form& form) {
  const Type type = form.TakeType();
  if (type == Type::kPred) return form.Compute([](bool a) { return !a; });
  WithRegister(form, type, [&]<typename T>() { form.Compute([](T a) -> T { return ~a; }); });
}

void LogicalNot(Form& form) {
  ComputeElements(form, form.TakeType(), 1, [](const Arguments& x) { return x[0] == 0; });
}

void LookUpLogic(Form& form) {
  const Type type = form.TakeType();
  form.ComputeEach(type, {type, type, type, type}, [](const Arguments& x) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; ++row) {
      const auto term = [&](unsigned i) { return (row & 4 >> i) != 0 ? x[i] : ~x[i]; };
      if ((x[3] >> row & 1) != 0) result |= term(0) & term(1) & term(2);
    }
    return result;
  });
}

// A count past the type's width shifts everything out.
void ShiftLeft(Form& form) {
  WithBits(form, form.TakeType(), [&]<typename T>() {
    constexpr uint32_t kBits = 8 * sizeof(T);
    if (form[2].kind == Operand::Kind::kInteger && form[2].bits < kBits) {
      const auto count = static_cast<int>(form[2].bits);
      return form.Compute([=](T a, uint32_t) -> T { return Stored<T>{a} << count; });
    }
    form.Compute([](T a, uint32_t count) -> T {
      return (Stored<T>{a} << Stored<T>{count % kBits}) & -Stored<T>{count < kBits};
    });
  });
}

void ShiftRight(Form& form) {
  WithInteger(form, form.TakeType(), [&]<typename T>() {
    constexpr uint32_t kBits = 8 * sizeof(T);
    if (form[2].kind == Operand::Kind::kInteger && form[2].bits < kBits) {
      const auto count = static_cast<int>(form[2].bits);
      return form.Compute([=](T a, uint32_t) -> T { return a >> count; });
    }
    form.Compute([](T a, uint32_t count) -> T {
      const T shifted = a >> std::min(count, kBits - 1);
      return std::is_signed_v<T> || count < kBits ? shifted : 0;
    });
  });
}

// Takes .clamp or .wrap, and returns what that does to a count.
auto TakeCountLimit(Form& form) {
  return [clamps = form.TakeOneOf({"wrap", "clamp"}) == 1](uint64_t count) {
    return clamps ? std::min<uint64_t>(count, 32) : count % 32;
  };
}

void FunnelShift(Form& form) {
  const bool is_left = form.TakeOneOf({"r", "l"}) == 1;
  const auto limit = TakeCountLimit(form);
  ComputeElements(form, form.TakeType(), 3, [=](const Arguments& x) {
    const uint64_t both = x[1] << 32 | x[0];
    return is_left ? both << limit(x[2]) >> 32 : both >> limit(x[2]);
  });
}

void Permute(Form& form) {
  // Each mode has four fixed selections.
  static constexpr uint16_t kSelections[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const std::optional<unsigned> mode = form.TakeAnyOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  ComputeElements(form, form.TakeType(), 3, [=](const Arguments& x) {
    const uint64_t selection = mode ? kSelections[*mode][x[2] % 4] : x[2];
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned selector = selection >> (4 * i) & 15;
      const auto byte = static_cast<int8_t>((x[1] << 32 | x[0]) >> (8 * (selector % 8)));
      result |= uint64_t{static_cast<uint8_t>(selector < 8 ? byte : byte >> 7)} << (8 * i);
    }
    return result;
  });
}

void CountOnes(Form& form) {
  form.ComputeEach(kWord, {form.TakeType()},
                   [](const Arguments& x) { return std::popcount(x[0]); });
}

void CountLeadingZeros(Form& form) {
  const Type type = form.TakeType();
  form.ComputeEach(kWord, {type},
                   [=](const Arguments& x) { return ptx::BitsOf(type) - std::bit_width(x[0]); });
}

void FindHighestBit(Form& form) {
  const bool wants_shift = form.Take("shiftamt");
  const Type type = form.TakeType();
  form.ComputeEach(kWord, {type}, [=](const Arguments& x) -> uint64_t {
    const uint64_t width = std::bit_width(NumberOf(x[0], type) < 0 ? ~x[0] : x[0]);
    return wants_shift && width != 0 ? ptx::BitsOf(type) - width : width - 1;
  });
}

void FindNthOne(Form& form) {
  form.ComputeEach(kWord, {form.TakeType(), kWord, Type::kS32}, [](const Arguments& x) -> uint64_t {
    const auto offset = static_cast<int64_t>(x[2]);
    int64_t left = std::max<int64_t>(std::abs(offset), 1);
    for (uint64_t bit = x[1]; bit < 32; bit += offset > 0 ? 1 : -1) {
      if ((x[0] >> bit & 1) != 0 && --left == 0) return bit;
      if (offset == 0) break;
    }
    return UINT32_MAX;
  });
}

void Reverse(Form& form) {
  const Type type = form.TakeType();
  ComputeElements(form, type, 1, [bits = ptx::BitsOf(type)](const Arguments& x) {
    uint64_t result = 0;
    for (unsigned bit = 0; bit < bits; ++bit) result = result << 1 | (x[0] >> bit & 1);
    return result;
  });
}

// The 32-bit forms read only the low byte of a position or a length.
uint64_t FieldNumber(uint64_t operand, Type type) {
  return ptx::BitsOf(type) == 32 ? operand & 0xFF : operand;
}

void ExtractField(Form& form) {
  const Type type = form.TakeType();
  form.ComputeEach(type, {type, kWord, kWord}, [=](const Arguments& x) -> uint64_t {
    const uint64_t start = std::min<uint64_t>(FieldNumber(x[1], type), 64);
    const uint64_t length = std::min<uint64_t>(FieldNumber(x[2], type), 64);
    const auto shifted = static_cast<uint64_t>(NumberOf(x[0], type) >> start);
    return length == 0 ? 0 : Extend(shifted, length, ptx::IsSigned(type));
  });
}

void InsertField(Form& form) {
  const Type type = form.TakeType();
  form.ComputeEach(type, {type, type, kWord, kWord}, [=](const Arguments& x) {
    const uint64_t start = FieldNumber(x[2], type);
    if (start >= 64) return x[1];
    const uint64_t field = LowBits(FieldNumber(x[3], type)) << start;
    return (x[1] & ~field) | (x[0] << start & field);
  });
}

void ExtendField(Form& form) {
  const auto limit = TakeCountLimit(form);
  const Type type = form.TakeType();
  form.ComputeEach(type, {type, kWord}, [=](const Arguments& x) {
    return limit(x[1]) == 0 ? 0 : Extend(x[0], limit(x[1]), ptx::IsSigned(type));
  });
}

void MakeMask(Form& form) {
  const auto limit = TakeCountLimit(form);
  ComputeElements(form, form.TakeType(), 2,
                  [=](const Arguments& x) { return LowBits(limit(x[1])) << limit(x[0]); });
}

constexpr Opcode kBitOpcodes[] = {{"and", Logic<std::bit_and<>>},
                                  {"or", Logic<std::bit_or<>>},
                                  {"xor", Logic<std::bit_xor<>>},
                                  {"not", Not},
                                  {"cnot", LogicalNot},
                                  {"lop3", LookUpLogic},
                                  {"shl", ShiftLeft},
                                  {"shr", ShiftRight},
                                  {"shf", FunnelShift},
                                  {"prmt", Permute},
                                  {"popc", CountOnes},
                                  {"clz", CountLeadingZeros},
                                  {"bfind", FindHighestBit},
                                  {"fns", FindNthOne},
                                  {"brev", Reverse},
                                  {"bfe", ExtractField},
                                  {"bfi", InsertField},
                                  {"szext", ExtendField},
                                  {"bmsk", MakeMask}};

}  // namespace

Family BitFamily() { return kBitOpcodes; }

}  // namespace mycudart::cpu
