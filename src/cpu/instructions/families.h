// The instructions, by family. Each file has a table from opcodes to the functions that translate
// them. Types and modifiers are those functions' parameters.
#pragma once
#include <span>
#include <string_view>

#include "cpu/compiler/form.h"
#include "cpu/engine/formats.h"

namespace mycudart::cpu {

using ptx::Operand;
using ptx::Space;
using ptx::Type;
using Arguments = Form::Arguments;

using Translator = void (*)(Form& form);
using Opcode = std::pair<std::string_view, Translator>;
using Family = std::span<const Opcode>;

Family ArithmeticFamily();
Family AsyncFamily();
Family AtomicFamily();
Family BarrierFamily();
Family BitFamily();
Family CollectiveFamily();
Family ComparisonFamily();
Family ControlFamily();
Family ConversionFamily();
Family LoadStoreFamily();
Family MatrixFamily();
Family MoveFamily();
Family TextureFamily();
Family VideoFamily();

// ---- From a PTX type to a C++ one. These call `body.operator()<T>()`, or refuse the form.

// By size alone.
void WithBits(Form& form, Type type, auto body) {
  switch (ptx::BitsOf(type)) {
    case 16:
      return body.template operator()<uint16_t>();
    case 32:
      return body.template operator()<uint32_t>();
    case 64:
      return body.template operator()<uint64_t>();
    default:
      form.Refuse();
  }
}

void WithInteger(Form& form, Type type, auto body) {
  if (ptx::IsFloat(type) || ptx::IsPair(type)) form.Refuse();
  WithBits(form, type, [&]<typename T>() {
    if (ptx::IsSigned(type)) return body.template operator()<std::make_signed_t<T>>();
    body.template operator()<T>();
  });
}

// By the size of a register, for what only moves bits or keeps no more than the low ones.
void WithRegister(Form& form, Type type, auto body) {
  if (ptx::BitsOf(type) < 8 || ptx::BitsOf(type) > 64) form.Refuse();
  if (ptx::BitsOf(type) == 64) return body.template operator()<uint64_t>();
  body.template operator()<uint32_t>();
}

void WithReal(Form& form, Type type, auto body) {
  if (type == Type::kF32) return body.template operator()<float>();
  if (type == Type::kF64) return body.template operator()<double>();
  form.Refuse();
}

// ---- What several families share.

// Applies `function` to each half of a pair, or once for a type that is none. All operands have
// that type, and `function` is given their elements.
void ComputeElements(Form& form, Type type, unsigned sources, Form::Scalar function);

// .rn, .rz, .rm or .rp.
std::optional<Rounding> TakeRounding(Form& form);

// Until the end of `emit`, the host's own arithmetic rounds that way.
void WithHostRounding(Form& form, Rounding rounding, absl::FunctionRef<void()> emit);

// The nearest value of that integer type.
uint64_t Clamp(__int128 value, Type type);

// An argument of that integer type, as the number that it stands for.
inline __int128 NumberOf(uint64_t argument, Type type) {
  return ptx::IsSigned(type) ? __int128{static_cast<int64_t>(argument)} : __int128{argument};
}

// For .sat, which also makes a NaN zero.
template <typename T>
T Saturate(T value) {
  return value > 0 ? std::min<T>(value, 1) : 0;
}

// As min and max do: a NaN loses, and -0 is less than +0.
double Least(double a, double b);
double Greatest(double a, double b);

// Takes a memory order and a scope. Returns whether the access may synchronise threads.
bool TakeOrdering(Form& form);

// Takes what only advises the GPU's caches. Returns how many operands that adds.
unsigned TakeCacheHints(Form& form);

// Has each lane wait for those of its members that have not ended.
void EmitWarpSync(Form& form, Value members);

}  // namespace mycudart::cpu
