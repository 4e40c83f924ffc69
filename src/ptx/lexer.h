// Splits PTX into tokens, one at a time. Every function throws Malformed.
#pragma once
#include <cstdint>
#include <string_view>

#include "ptx/syntax.h"

namespace mycudart::ptx {

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kName,       // add, %r1, $L__BB0_1
    kDirective,  // .reg, .u32, .shared::cta
    kNumber,
    kString,  // With its quotes.
    kMark,    // One character, << or >>.
  };
  Kind kind = Kind::kEnd;
  std::string_view text;
  int line = 0;
};

class Lexer {
 public:
  Lexer(std::string_view text, int first_line);

  const Token& Peek() const { return next_; }
  bool Sees(Token::Kind kind) const { return next_.kind == kind; }
  bool Sees(std::string_view text) const { return next_.text == text; }
  Token Take();

  // Takes the next token if it is that one.
  bool Accept(std::string_view text);
  void Expect(std::string_view text);
  std::string_view Expect(Token::Kind kind, std::string_view what);

  // Takes all from the next token, a "{", to its "}". That is quicker than token by token.
  std::string_view TakeBlock();

  [[noreturn]] void Fail(std::string_view reason) const;
  [[noreturn]] void FailExpecting(std::string_view what) const;

  // Counts one level of nesting while it lives.
  class Nested {
   public:
    explicit Nested(Lexer& lexer);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  char At(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  bool SkipComment();
  void SkipString();
  void SkipWord();
  Token::Kind SkipToken();

  std::string_view text_;
  size_t position_ = 0;  // Just after `next_`.
  int line_;
  int depth_ = 0;
  Token next_;
};

}  // namespace mycudart::ptx
