// Fuses multiplications with additions where ptxas does, since that changes the last bit.
#pragma once
#include "cpu/compiler/flow.h"

namespace mycudart::cpu {

// A mul and an add or sub become an fma if neither names a rounding mode, they are in one basic
// block, and nothing but such additions uses the product. It may pass through neg and mov. Of two
// products, the first operand's is fused. Adds to `registers`.
void FuseMultiplyAdd(Flow& flow, std::vector<ptx::Type>& registers);

}  // namespace mycudart::cpu
