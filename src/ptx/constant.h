// Numbers, and expressions of them.
#pragma once
#include "ptx/lexer.h"

namespace mycudart::ptx {

// An operand of kind kInteger, kFloat32 or kFloat64. Throws Malformed.
Operand ParseConstant(Lexer& lexer);
uint64_t ParseInteger(Lexer& lexer);

// One number, which no operator continues.
uint64_t ParseCount(Lexer& lexer, uint64_t most = INT32_MAX);

// Any "+ 4" or "- 4" after a name.
uint64_t ParseOffset(Lexer& lexer);

// The bits that a constant has as a value of that type.
uint64_t BitsAs(const Operand& constant, Type type);

}  // namespace mycudart::ptx
