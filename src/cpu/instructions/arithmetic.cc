#include "cpu/instructions/arithmetic.h"

namespace mycudart::cpu {
namespace {

void ByType(Form& form) {
  const Type type = form.TakeType();
  if (!ptx::IsFloat(type)) return TranslateInteger(form, type);
  if (type == Type::kF32 || type == Type::kF64) return TranslateReal(form, type);
  TranslateHalf(form, type);
}

constexpr Opcode kArithmetic[] = {
    {"add", ByType},  {"addc", ByType},  {"sub", ByType},   {"subc", ByType},    {"mul", ByType},
    {"mad", ByType},  {"madc", ByType},  {"fma", ByType},   {"mul24", ByType},   {"mad24", ByType},
    {"div", ByType},  {"rem", ByType},   {"sad", ByType},   {"abs", ByType},     {"neg", ByType},
    {"min", ByType},  {"max", ByType},   {"dp2a", ByType},  {"dp4a", ByType},    {"rcp", ByType},
    {"sqrt", ByType}, {"rsqrt", ByType}, {"sin", ByType},   {"cos", ByType},     {"lg2", ByType},
    {"ex2", ByType},  {"tanh", ByType},  {"testp", ByType}, {"copysign", ByType}};

}  // namespace

Family ArithmeticFamily() { return kArithmetic; }

}  // namespace mycudart::cpu
