#include "ptx/constant.h"
#include "ptx/declaration.h"
#include "ptx/parser.h"
#include "ptx/scopes.h"

namespace mycudart::ptx {
namespace {

class BodyParser {
 public:
  explicit BodyParser(const Function& function) : lexer_(function.text, function.line) {
    body_.variables = function.results;
    body_.variables.insert(body_.variables.end(), function.parameters.begin(),
                           function.parameters.end());
  }

  Body Parse() && {
    scopes_.Open();
    for (uint32_t i = 0; i < body_.variables.size(); ++i) scopes_.DeclareVariable(i);
    ParseScope();
    for (size_t i = 0; i < body_.instructions.size(); ++i)
      ResolveLabels(body_.instructions[i].operands, instruction_scopes_[i]);
    for (size_t i = 0; i < body_.labels.size(); ++i)
      ResolveLabels(body_.labels[i].targets, label_scopes_[i]);
    return std::move(body_);
  }

 private:
  using Kind = Operand::Kind;

  void ParseScope() {
    const Lexer::Nested nested(lexer_);
    lexer_.Expect("{");
    scopes_.Open();
    while (!lexer_.Accept("}")) ParseStatement();
    scopes_.Close();
  }

  void ParseStatement() {
    if (lexer_.Sees("{")) return ParseScope();
    if (lexer_.Sees(Token::Kind::kDirective)) return ParseDirective();
    if (lexer_.Accept(";")) return;
    Instruction instruction;
    instruction.position = position_;
    instruction.position.line = lexer_.Peek().line;
    if (lexer_.Accept("@")) instruction.guard = ParseOperand();
    instruction.opcode = lexer_.Expect(Token::Kind::kName, "an instruction");
    if (lexer_.Accept(":")) return ParseLabel(instruction.opcode);

    while (lexer_.Sees(Token::Kind::kDirective))
      instruction.modifiers.push_back(lexer_.Take().text.substr(1));
    is_in_call_ = instruction.opcode == "call";
    instruction.operands = ParseOperands(";");
    body_.instructions.push_back(std::move(instruction));
    instruction_scopes_.push_back(scopes_.current());
  }

  void ParseDirective() {
    if (lexer_.Accept(".reg")) return ParseRegisters();
    if (lexer_.Accept(".loc")) return ParseLocation();
    if (lexer_.Accept(".pragma")) return SkipStatement(lexer_);
    size_t index = body_.variables.size();
    if (!ParseVariables(lexer_, Linkage::kInternal, body_.variables))
      lexer_.FailExpecting("an instruction or a declaration");
    for (; index < body_.variables.size(); ++index) scopes_.DeclareVariable(index);
  }

  void ParseRegisters() {
    const Qualifiers qualifiers = ParseQualifiers(lexer_);
    do {
      const std::string_view name = lexer_.Expect(Token::Kind::kName, "a register's name");
      std::optional<uint32_t> count;
      if (lexer_.Accept("<")) {
        count = ParseCount(lexer_);
        lexer_.Expect(">");
      }
      scopes_.DeclareRegister(name, qualifiers.type, qualifiers.elements, count);
    } while (lexer_.Accept(","));
    lexer_.Expect(";");
  }

  SourceLine ParseSourceLine() {
    SourceLine source;
    source.file = static_cast<int>(ParseCount(lexer_));
    source.line = static_cast<int>(ParseCount(lexer_));
    ParseCount(lexer_);  // The column.
    return source;
  }

  void ParseLocation() {
    position_ = {.source = ParseSourceLine()};
    while (lexer_.Accept(",")) {
      if (lexer_.Accept("inlined_at")) {
        position_.inlined_at = ParseSourceLine();
        const auto outer = outermost_.find({position_.inlined_at.file, position_.inlined_at.line});
        position_.outermost = outer != outermost_.end() ? outer->second : position_.inlined_at;
      } else {
        lexer_.Expect("function_name");
        lexer_.Take();
        ParseOffset(lexer_);
      }
    }
    if (position_.outermost.line != 0)
      outermost_[{position_.source.file, position_.source.line}] = position_.outermost;
  }

  void ParseLabel(std::string_view name) {
    if (!scopes_.DeclareLabel(name, body_.labels.size()))
      lexer_.Fail(Concat("the label ", name, " stands twice"));
    Label label{static_cast<uint32_t>(body_.instructions.size())};
    if (lexer_.Accept(".branchtargets")) {
      label.targets = ParseOperands(";");
    } else if (lexer_.Accept(".callprototype") || lexer_.Accept(".calltargets")) {
      SkipStatement(lexer_);
    }
    body_.labels.push_back(std::move(label));
    label_scopes_.push_back(scopes_.current());
  }

  std::vector<Operand> ParseOperands(std::string_view end) {
    const Lexer::Nested nested(lexer_);
    std::vector<Operand> operands;
    if (lexer_.Accept(end)) return operands;
    do {
      Operand operand = ParseOperand();
      if (lexer_.Accept("|")) {
        Operand pair{.kind = Kind::kPair};
        pair.parts.push_back(std::move(operand));
        pair.parts.push_back(ParseOperand());
        operand = std::move(pair);
      }
      operands.push_back(std::move(operand));
    } while (lexer_.Accept(","));
    lexer_.Expect(end);
    return operands;
  }

  Operand ParseOperand() {
    if (lexer_.Accept("_")) return {};
    if (lexer_.Accept("{")) return {.kind = Kind::kVector, .parts = ParseOperands("}")};
    if (lexer_.Accept("[")) return {.kind = Kind::kAddress, .parts = ParseOperands("]")};
    if (is_in_call_ && lexer_.Accept("("))
      return {.kind = Kind::kList, .parts = ParseOperands(")")};
    Lexer ahead = lexer_;
    const bool is_negated = ahead.Accept("!") || ahead.Accept("-");
    if (!ahead.Sees(Token::Kind::kName) || ahead.Sees("WARP_SZ")) return ParseConstant(lexer_);
    if (is_negated) lexer_.Take();
    Operand operand = ParseName();
    operand.is_negated = is_negated;
    operand.bits = ParseOffset(lexer_);
    return operand;
  }

  Operand ParseName() {
    Operand operand = scopes_.Find(lexer_.Take().text);
    if (!lexer_.Sees(Token::Kind::kDirective)) return operand;
    operand.selector = lexer_.Take().text.substr(1);
    if (operand.kind != Kind::kVector) return operand;
    const size_t element = std::min(std::string_view("xyzw").find(operand.selector),
                                    std::string_view("rgba").find(operand.selector));
    if (element >= operand.parts.size()) lexer_.Fail("the vector has no such element");
    return operand.parts[element];
  }

  void ResolveLabels(std::vector<Operand>& operands, size_t scope) const {
    for (Operand& operand : operands) {
      if (operand.kind != Kind::kSymbol) continue;
      if (const std::optional<uint32_t> label = scopes_.FindLabel(operand.name, scope))
        operand = {.kind = Kind::kLabel, .index = *label, .name = operand.name};
    }
  }

  Lexer lexer_;
  Body body_;
  Scopes scopes_{body_};
  std::vector<size_t> instruction_scopes_, label_scopes_;
  Position position_;
  std::map<std::pair<int, int>, SourceLine> outermost_;  // Of each inlined line, when last seen.
  bool is_in_call_ = false;  // There, parentheses hold a list and not an expression.
};

}  // namespace

Body ParseBody(const Function& function) { return BodyParser(function).Parse(); }

}  // namespace mycudart::ptx
