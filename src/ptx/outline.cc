#include "ptx/outline.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "ptx/lexer.h"

namespace mycudart::ptx {
namespace {

using enum Token::Kind;

uint64_t Times(uint64_t a, uint64_t b) { return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a; }

// PTX writes integers as C does.
uint64_t TakeInteger(Lexer& lexer) {
  if (!lexer.Sees(kNumber)) return 0;
  return std::strtoull(std::string(lexer.Take().text).c_str(), nullptr, /*base=*/0);
}

// What follows the state space in ".global .attribute(.managed) .align 4 .u32 name[2][3]", or in
// ".param .u64 .ptr .global .align 4 name".
Declaration ReadDeclaration(Lexer& lexer) {
  Declaration declared;
  uint64_t scalar = 8;  // Handles, such as .texref, have no width in their name.
  uint64_t lanes = 1;
  for (bool is_of_pointee = false; !lexer.Sees(kName) && !lexer.Sees(kEnd);) {
    const std::string_view word = lexer.Take().text;
    is_of_pointee |= word == ".ptr";
    declared.is_managed |= word == ".managed";
    if (is_of_pointee || !word.starts_with('.')) continue;
    if (word == ".align") {
      declared.alignment = TakeInteger(lexer);
    } else if (word.starts_with(".v")) {
      lanes = NumberIn(word);
    } else if (const uint64_t bits = NumberIn(word)) {
      scalar = bits / 8 * (word.ends_with("x2") ? 2 : 1);
    }
  }
  declared.name = lexer.Expect(kName, "a name");
  declared.size = Times(scalar, lanes);
  declared.alignment = std::max({declared.alignment, declared.size, uint64_t{1}});
  for (; lexer.Accept("["); lexer.Accept("]"))
    declared.size = Times(declared.size, TakeInteger(lexer));
  return declared;
}

class OutlineReader {
 public:
  OutlineReader(std::string_view text, Outline& outline) : lexer_(text, 1), outline_(outline) {}

  void ReadAll() {
    while (!lexer_.Sees(kEnd)) {
      if (lexer_.Accept(".version")) {
        outline_.version = lexer_.Take().text;
      } else if (lexer_.Accept(".target")) {
        ReadTarget();
      } else if (lexer_.Sees(".entry")) {
        ReadKernel();
      } else {
        ReadToken();
      }
    }
  }

 private:
  void ReadTarget() {
    do {
      const std::string_view name = lexer_.Take().text;
      if (name.starts_with("sm_") || name.starts_with("compute_")) outline_.target = name;
    } while (lexer_.Accept(","));
  }

  // A state space begins a definition, unless it is a part of an instruction such as "ld.global",
  // or of what is defined elsewhere, or says what a parameter points to.
  std::string_view ReadToken() {
    const Token token = lexer_.Take();
    const Token before = std::exchange(previous_, token);
    const bool is_modifier = before.kind != kMark && before.text.end() == token.text.begin();
    if ((token.text == ".global" || token.text == ".const") && !is_modifier &&
        before.text != ".extern" && before.text != ".ptr") {
      outline_.variables.push_back(ReadDeclaration(lexer_));
    }
    return token.text;
  }

  std::string_view ReadTokenOfKernel() {
    if (lexer_.Sees(kEnd)) lexer_.Fail("it is cut off inside a kernel");
    return ReadToken();
  }

  void ReadKernel() {
    const char* start = lexer_.Take().text.data();
    Outline::Kernel kernel{lexer_.Take().text, {}};
    if (lexer_.Accept("(") && !lexer_.Sees(")")) {
      do {
        kernel.parameters.push_back(ReadDeclaration(lexer_));
      } while (lexer_.Accept(","));
    }
    std::string_view token;
    for (bool is_in_pragma = false; (token = ReadTokenOfKernel()) != "{";) {
      // One that another launches may only be declared.
      if (token == ";" && !std::exchange(is_in_pragma, false)) return;
      is_in_pragma |= token == ".pragma";
    }
    for (size_t depth = 1; depth != 0; depth += (token == "{") - (token == "}"))
      token = ReadTokenOfKernel();
    kernel.text_size = token.data() + 1 - start;
    outline_.kernels.push_back(std::move(kernel));
  }

  Lexer lexer_;
  Outline& outline_;
  Token previous_;
};

}  // namespace

Outline ReadOutline(std::string_view text) {
  Outline outline;
  try {
    OutlineReader(text, outline).ReadAll();
  } catch (const Malformed& problem) {
    outline.problem = problem.what();
  }
  return outline;
}

std::string_view FirstToken(std::string_view text) try {
  return Lexer(text, 1).Peek().text;
} catch (const Malformed&) {
  return text.substr(text.size());
}

uint64_t NumberIn(std::string_view word) {
  const std::string_view digits =
      word.substr(std::min(word.find_first_of("0123456789"), word.size()));
  uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace mycudart::ptx
