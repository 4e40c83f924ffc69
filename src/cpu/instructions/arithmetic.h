// Most arithmetic opcodes serve three kinds of type, which have little in common. Each of these
// translates the form, whose type has been taken, or refuses it.
#pragma once
#include "cpu/instructions/families.h"

namespace mycudart::cpu {

void TranslateInteger(Form& form, Type type);
void TranslateReal(Form& form, Type type);  // f32 and f64.
void TranslateHalf(Form& form, Type type);  // f16 and bf16, and pairs.

}  // namespace mycudart::cpu
