// Declarations of variables, in a module, a list of parameters or a body.
#pragma once
#include "ptx/lexer.h"

namespace mycudart::ptx {

// What stands between the state space and the names, such as ".align 16 .v4 .f32".
struct Qualifiers {
  Type type = Type::kB8;
  unsigned elements = 1;
  uint64_t alignment = 0;
  bool is_managed = false;
};
Qualifiers ParseQualifiers(Lexer& lexer);

// A name with its dimensions and its initialiser.
Variable ParseVariable(Lexer& lexer, Space space, const Qualifiers& qualifiers);

// If a state space comes next, takes the declaration up to its ";", and adds its variables.
bool ParseVariables(Lexer& lexer, Linkage linkage, std::vector<Variable>& variables);

// Takes all up to and with the next ";".
void SkipStatement(Lexer& lexer);

}  // namespace mycudart::ptx
