// The functions that the driver gives to kernels: printf, assert, malloc and free.
#pragma once
#include "cpu/compiler/form.h"

namespace mycudart::cpu {

// Refuses any other name.
void TranslateSystemCall(Form& form, std::string_view name, const CallSite& site);

}  // namespace mycudart::cpu
