// The special registers, such as %tid.x.
#pragma once
#include <string_view>

#include "cpu/compiler/emitter.h"

namespace mycudart::cpu {

// Has `out` filled with it. Returns false if there is none of that name.
bool EmitSpecialRegister(std::string_view name, Value out, Emitter& emitter);

}  // namespace mycudart::cpu
