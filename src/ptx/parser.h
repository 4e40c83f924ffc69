// Reads PTX in two steps, so that a function that never runs costs only a scan for its end.
#pragma once
#include <string_view>

#include "ptx/syntax.h"

namespace mycudart::ptx {

// The declarations. The result points into `text`. Throws Malformed.
Module ParseModule(std::string_view text);

// The instructions of a function that is defined. Throws Malformed.
Body ParseBody(const Function& function);

}  // namespace mycudart::ptx
