#include "ptx/lexer.h"

#include <algorithm>

namespace mycudart::ptx {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsInWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || IsDigit(c) || c == '_' || c == '$';
}

}  // namespace

Lexer::Lexer(std::string_view text, int first_line) : text_(text), line_(first_line) { Take(); }

bool Lexer::SkipComment() {
  if (At(position_) != '/') return false;
  if (At(position_ + 1) == '/') {
    position_ = std::min(text_.find('\n', position_), text_.size());
    return true;
  }
  if (At(position_ + 1) != '*') return false;
  const size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) throw Malformed(line_, "a comment has no end");
  line_ += static_cast<int>(std::count(&text_[position_], &text_[end], '\n'));
  position_ = end + 2;
  return true;
}

// PTX has no escapes.
void Lexer::SkipString() {
  for (++position_; At(position_) != '"'; ++position_) {
    if (position_ >= text_.size() || At(position_) == '\n')
      throw Malformed(line_, "a string has no end");
  }
  ++position_;
}

void Lexer::SkipWord() {
  while (IsInWord(At(position_))) ++position_;
}

Token::Kind Lexer::SkipToken() {
  using enum Token::Kind;
  if (position_ == text_.size()) return kEnd;
  const char first = At(position_);
  if (first == '"') {
    SkipString();
    return kString;
  }
  const char second = At(++position_);
  if (IsDigit(first)) {
    const bool is_decimal = first != '0' || IsDigit(second) || second == '.';
    SkipWord();
    const auto is_exponent_sign = [&] {
      return (At(position_) == '+' || At(position_) == '-') && (At(position_ - 1) | ' ') == 'e';
    };
    for (; is_decimal && (At(position_) == '.' || is_exponent_sign()); SkipWord()) ++position_;
    return kNumber;
  }
  if (IsInWord(first) || (first == '%' && IsInWord(second))) {
    SkipWord();
    return kName;
  }
  if (first == '.' && IsInWord(second)) {
    for (SkipWord(); At(position_) == ':' && At(position_ + 1) == ':'; SkipWord()) position_ += 2;
    return kDirective;
  }
  if ((first == '<' || first == '>') && second == first) ++position_;
  return kMark;
}

Token Lexer::Take() {
  const Token taken = next_;
  do {
    for (; position_ < text_.size() && static_cast<uint8_t>(text_[position_]) <= ' '; ++position_)
      line_ += text_[position_] == '\n';
  } while (SkipComment());
  const size_t start = position_;
  const Token::Kind kind = SkipToken();
  next_ = {kind, text_.substr(start, position_ - start), line_};
  return taken;
}

bool Lexer::Accept(std::string_view text) {
  if (!Sees(text)) return false;
  Take();
  return true;
}

void Lexer::Expect(std::string_view text) {
  if (!Accept(text)) FailExpecting(Concat("\"", text, "\""));
}

std::string_view Lexer::Expect(Token::Kind kind, std::string_view what) {
  if (!Sees(kind)) FailExpecting(what);
  return Take().text;
}

std::string_view Lexer::TakeBlock() {
  if (!Sees("{")) FailExpecting("\"{\"");
  const size_t start = position_ - 1;
  for (int open = 1; open > 0;) {
    if (position_ == text_.size()) Fail("this \"{\" has no \"}\"");
    const char c = text_[position_];
    if (c == '"') {
      SkipString();
    } else if (!SkipComment()) {
      open += (c == '{') - (c == '}');
      line_ += c == '\n';
      ++position_;
    }
  }
  const std::string_view block = text_.substr(start, position_ - start);
  Take();
  return block;
}

void Lexer::Fail(std::string_view reason) const { throw Malformed(next_.line, reason); }

void Lexer::FailExpecting(std::string_view what) const {
  if (Sees(Token::Kind::kEnd)) Fail(Concat("expected ", what, ", but the text ends"));
  Fail(Concat("expected ", what, ", but found \"", Printable(next_.text.substr(0, 60)), "\""));
}

Lexer::Nested::Nested(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ == kDeepestNesting)
    lexer.Fail(Concat("this is nested more than ", kDeepestNesting, " deep"));
  ++lexer.depth_;
}

}  // namespace mycudart::ptx
