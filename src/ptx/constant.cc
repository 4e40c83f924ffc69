#include "ptx/constant.h"

#include <bit>
#include <charconv>

namespace mycudart::ptx {
namespace {

using Kind = Operand::Kind;

Operand Integer(uint64_t bits) { return {.kind = Kind::kInteger, .bits = bits}; }

template <typename T>
T ReadDigits(const Lexer& lexer, std::string_view digits, auto format) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, format);
  if (error != std::errc() || end != digits.end()) lexer.FailExpecting("a number of 64 bits");
  return value;
}

Operand ReadNumber(const Lexer& lexer) {
  std::string_view text = lexer.Peek().text;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | ' ') : '\0';
  if (prefix == 'f' || prefix == 'd') {
    if (text.size() != (prefix == 'f' ? 10 : 18)) lexer.FailExpecting("all of a float's digits");
    return {.kind = prefix == 'f' ? Kind::kFloat32 : Kind::kFloat64,
            .bits = ReadDigits<uint64_t>(lexer, text.substr(2), 16)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    const auto value = ReadDigits<double>(lexer, text, std::chars_format::general);
    return {.kind = Kind::kFloat64, .bits = std::bit_cast<uint64_t>(value)};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b')
    return Integer(ReadDigits<uint64_t>(lexer, text.substr(2), prefix == 'x' ? 16 : 2));
  return Integer(ReadDigits<uint64_t>(lexer, text, text[0] == '0' ? 8 : 10));
}

uint64_t AsInteger(const Lexer& lexer, const Operand& constant) {
  if (constant.kind != Kind::kInteger) lexer.Fail("only an integer can stand here");
  return constant.bits;
}

Operand ParseTerm(Lexer& lexer) {
  const Lexer::Nested nested(lexer);
  if (lexer.Accept("WARP_SZ")) return Integer(32);
  if (lexer.Accept("+")) return ParseTerm(lexer);
  if (lexer.Accept("~")) return Integer(~AsInteger(lexer, ParseTerm(lexer)));
  if (lexer.Accept("!")) return Integer(AsInteger(lexer, ParseTerm(lexer)) == 0);
  if (lexer.Accept("-")) {
    Operand term = ParseTerm(lexer);
    const uint64_t sign = uint64_t{1} << (term.kind == Kind::kFloat32 ? 31 : 63);
    term.bits = term.kind == Kind::kInteger ? -term.bits : term.bits ^ sign;
    return term;
  }
  if (lexer.Accept("(")) {
    Operand inner = ParseConstant(lexer);
    lexer.Expect(")");
    return inner;
  }
  if (!lexer.Sees(Token::Kind::kNumber)) lexer.FailExpecting("a number");
  Operand number = ReadNumber(lexer);
  lexer.Take();
  return number;
}

// As in C. It is 0 for what is no operator.
int Precedence(const Token& token) {
  if (token.kind != Token::Kind::kMark) return 0;
  const std::string_view mark = token.text;
  if (mark == "*" || mark == "/" || mark == "%") return 6;
  if (mark == "+" || mark == "-") return 5;
  if (mark == "<<" || mark == ">>") return 4;
  return mark == "&" ? 3 : mark == "^" ? 2 : mark == "|" ? 1 : 0;
}

uint64_t Apply(const Lexer& lexer, char mark, uint64_t a, uint64_t b) {
  if ((mark == '/' || mark == '%') && b == 0) lexer.Fail("a constant is divided by zero");
  switch (mark) {
    case '*':
      return a * b;
    case '/':
      return static_cast<uint64_t>(__int128{static_cast<int64_t>(a)} / static_cast<int64_t>(b));
    case '%':
      return a % b;
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '<':
      return a << (b % 64);
    case '>':
      return static_cast<int64_t>(a) >> (b % 64);
    case '&':
      return a & b;
    case '^':
      return a ^ b;
    default:
      return a | b;
  }
}

Operand ParseAbove(Lexer& lexer, int lowest) {
  Operand left = ParseTerm(lexer);
  while (Precedence(lexer.Peek()) > lowest) {
    const Token mark = lexer.Take();
    const uint64_t right = AsInteger(lexer, ParseAbove(lexer, Precedence(mark)));
    left.bits = Apply(lexer, mark.text[0], AsInteger(lexer, left), right);
  }
  return left;
}

}  // namespace

Operand ParseConstant(Lexer& lexer) { return ParseAbove(lexer, 0); }

uint64_t ParseInteger(Lexer& lexer) { return AsInteger(lexer, ParseConstant(lexer)); }

uint64_t ParseCount(Lexer& lexer, uint64_t most) {
  const uint64_t count = AsInteger(lexer, ParseTerm(lexer));
  if (count > most) lexer.Fail(Concat(count, " is more than the limit of ", most));
  return count;
}

uint64_t ParseOffset(Lexer& lexer) {
  return lexer.Sees("+") || lexer.Sees("-") ? ParseInteger(lexer) : 0;
}

uint64_t BitsAs(const Operand& constant, Type type) {
  const auto convert = [&](auto value) -> uint64_t {
    return SizeOf(type) == 8 ? std::bit_cast<uint64_t>(static_cast<double>(value))
                             : std::bit_cast<uint32_t>(static_cast<float>(value));
  };
  if (constant.kind == Kind::kInteger && (type == Type::kF32 || type == Type::kF64))
    return convert(static_cast<int64_t>(constant.bits));
  if (constant.kind == Kind::kFloat32 && type == Type::kF64)
    return convert(std::bit_cast<float>(static_cast<uint32_t>(constant.bits)));
  if (constant.kind == Kind::kFloat64 && SizeOf(type) == 4)
    return convert(std::bit_cast<double>(constant.bits));
  return constant.bits;
}

}  // namespace mycudart::ptx
