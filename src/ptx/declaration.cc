#include "ptx/declaration.h"

#include <bit>
#include <span>

#include "ptx/constant.h"

namespace mycudart::ptx {
namespace {

// `name`, `name + 4` or `generic(name) + 4`.
Initialiser::Address ParseSymbolAddress(Lexer& lexer) {
  Initialiser::Address address{.symbol = lexer.Expect(Token::Kind::kName, "a name")};
  if (address.symbol == "generic" && lexer.Accept("(")) {
    address.symbol = lexer.Expect(Token::Kind::kName, "a name");
    lexer.Expect(")");
  }
  address.addend = ParseOffset(lexer);
  return address;
}

void ParseValue(Lexer& lexer, Type type, uint64_t offset, Initialiser& initialiser) {
  const unsigned size = std::min(SizeOf(type), 8U);
  const auto add_address = [&](unsigned first_byte) {
    Initialiser::Address& address = initialiser.addresses.emplace_back(ParseSymbolAddress(lexer));
    address.offset = offset;
    address.size = size;
    address.first_byte = first_byte;
  };
  if (lexer.Sees(Token::Kind::kName)) return add_address(0);
  const uint64_t bits = BitsAs(ParseConstant(lexer), type);
  if (lexer.Accept("(")) {  // A mask, such as 0xFF00(name), picks one byte of an address.
    add_address(std::countr_zero(bits) / 8 % 8);
    return lexer.Expect(")");
  }
  auto& runs = initialiser.bytes;
  if (runs.empty() || runs.back().offset + runs.back().values.size() != offset)
    runs.push_back({offset, {}});
  runs.back().values.append(reinterpret_cast<const char*>(&bits), size);
}

// `strides` has the bytes from one element to the next at each depth of braces. Returns how many
// bytes the elements take, which is at most `room`.
uint64_t ParseValues(Lexer& lexer, Type type, std::span<const uint64_t> strides, uint64_t offset,
                     uint64_t room, Initialiser& initialiser) {
  if (strides.empty()) {
    ParseValue(lexer, type, offset, initialiser);
    return SizeOf(type);
  }
  const Lexer::Nested nested(lexer);
  lexer.Expect("{");
  uint64_t used = 0;
  do {
    if (lexer.Sees("}")) break;
    if (used + strides[0] > room) lexer.Fail("there are more values than the variable holds");
    ParseValues(lexer, type, strides.subspan(1), offset + used, strides[0], initialiser);
    used += strides[0];
  } while (lexer.Accept(","));
  lexer.Expect("}");
  return used;
}

// An array's first dimension is 0 if it is left open.
std::vector<uint64_t> ParseDimensions(Lexer& lexer) {
  std::vector<uint64_t> dimensions;
  while (lexer.Accept("[")) {
    dimensions.push_back(lexer.Sees("]") ? 0 : ParseInteger(lexer));
    if (dimensions.size() > 1 && dimensions.back() == 0) lexer.FailExpecting("a dimension");
    lexer.Expect("]");
  }
  return dimensions;
}

}  // namespace

Qualifiers ParseQualifiers(Lexer& lexer) {
  Qualifiers qualifiers;
  bool has_type = false;
  bool is_of_pointee = false;  // After .ptr, they describe what a parameter points to.
  while (lexer.Sees(Token::Kind::kDirective)) {
    const std::string_view word = lexer.Take().text.substr(1);
    if (word == "align") {
      const uint64_t alignment = ParseCount(lexer);
      if (!std::has_single_bit(alignment)) lexer.Fail("an alignment must be a power of two");
      if (!is_of_pointee) qualifiers.alignment = alignment;
    } else if (word == "attribute") {
      lexer.Expect("(");
      qualifiers.is_managed = lexer.Accept(".managed");
      lexer.Expect(")");
    } else if (word == "v2" || word == "v4") {
      qualifiers.elements = word[1] - '0';
    } else if (const std::optional<Type> type = ParseType(word)) {
      qualifiers.type = *type;
      has_type = true;
    } else if (word == "ptr" || (is_of_pointee && ParseSpace(word))) {
      is_of_pointee = true;
    } else {
      lexer.Fail(Concat(".", word.substr(0, 60), " is no type"));
    }
  }
  if (!has_type) lexer.FailExpecting("a type");
  return qualifiers;
}

Variable ParseVariable(Lexer& lexer, Space space, const Qualifiers& qualifiers) {
  Variable variable;
  variable.line = lexer.Peek().line;
  variable.name = lexer.Expect(Token::Kind::kName, "a name");
  variable.space = space;
  variable.is_managed = qualifiers.is_managed;
  variable.size = SizeOf(qualifiers.type);
  variable.alignment = qualifiers.alignment ?: variable.size * qualifiers.elements;

  std::vector<uint64_t> dimensions = ParseDimensions(lexer);
  if (qualifiers.elements > 1) dimensions.push_back(qualifiers.elements);
  std::vector<uint64_t> strides(dimensions.size());
  for (size_t i = dimensions.size(); i-- > 0;) {
    if (dimensions[i] > kMostVariableBytes / variable.size)
      lexer.Fail(Concat("a variable can have ", DescribeSize(kMostVariableBytes), " at most"));
    strides[i] = variable.size;
    variable.size *= dimensions[i];
  }
  if (lexer.Accept("=")) {
    const uint64_t used = ParseValues(lexer, qualifiers.type, strides, 0,
                                      variable.size ?: kMostVariableBytes, variable.initialiser);
    if (variable.size == 0) variable.size = used;
  }
  return variable;
}

bool ParseVariables(Lexer& lexer, Linkage linkage, std::vector<Variable>& variables) {
  if (!lexer.Sees(Token::Kind::kDirective)) return false;
  const std::optional<Space> space = ParseSpace(lexer.Peek().text.substr(1));
  if (!space) return false;
  lexer.Take();
  const Qualifiers qualifiers = ParseQualifiers(lexer);
  do {
    variables.emplace_back(ParseVariable(lexer, *space, qualifiers)).linkage = linkage;
  } while (lexer.Accept(","));
  lexer.Expect(";");
  return true;
}

void SkipStatement(Lexer& lexer) {
  while (!lexer.Sees(";") && !lexer.Sees(Token::Kind::kEnd)) lexer.Take();
  lexer.Expect(";");
}

}  // namespace mycudart::ptx
