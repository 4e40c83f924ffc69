#include <charconv>

#include "ptx/constant.h"
#include "ptx/declaration.h"
#include "ptx/parser.h"

namespace mycudart::ptx {
namespace {

int LeadingNumber(std::string_view text) {
  uint16_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

void ParseHeader(Lexer& lexer, Module& module) {
  lexer.Expect(".version");
  std::string_view version = lexer.Expect(Token::Kind::kNumber, "a version");
  module.version = LeadingNumber(TakeUntil(version, '.')) * 10;
  module.version += LeadingNumber(version);
  lexer.Expect(".target");
  do {
    const std::string_view target = lexer.Expect(Token::Kind::kName, "a target");
    if (target.starts_with("sm_")) module.architecture = LeadingNumber(target.substr(3));
    module.may_fuse &= target != "debug";
  } while (lexer.Accept(","));
  if (lexer.Accept(".address_size") && !lexer.Accept("64")) lexer.FailExpecting("64");
}

Linkage ParseLinkage(Lexer& lexer) {
  if (lexer.Accept(".visible")) return Linkage::kVisible;
  if (lexer.Accept(".weak") || lexer.Accept(".common")) return Linkage::kWeak;
  return lexer.Accept(".extern") ? Linkage::kExtern : Linkage::kInternal;
}

std::vector<Variable> ParseParameters(Lexer& lexer, Function& function) {
  std::vector<Variable> parameters;
  if (!lexer.Accept("(") || lexer.Accept(")")) return parameters;
  do {
    if (lexer.Accept(".reg")) {
      function.takes_registers = true;
    } else {
      lexer.Expect(".param");
    }
    parameters.push_back(ParseVariable(lexer, Space::kParam, ParseQualifiers(lexer)));
  } while (lexer.Accept(","));
  lexer.Expect(")");
  return parameters;
}

Extent ParseExtent(Lexer& lexer) {
  Extent extent = {1, 1, 1};
  for (uint32_t& dimension : extent) {
    dimension = ParseCount(lexer, UINT16_MAX);
    if (!lexer.Accept(",")) break;
  }
  return extent;
}

// Returns false if none comes next.
bool ParseTuningDirective(Lexer& lexer, Function& function) {
  if (lexer.Accept(".maxntid")) {
    function.most_threads = ParseExtent(lexer);
  } else if (lexer.Accept(".reqntid")) {
    function.required_threads = ParseExtent(lexer);
  } else if (lexer.Accept(".reqnctapercluster")) {
    function.needs_cluster |= ParseExtent(lexer) != Extent{1, 1, 1};
  } else if (lexer.Accept(".blocksareclusters")) {
    function.needs_cluster = true;
  } else if (lexer.Accept(".pragma")) {
    SkipStatement(lexer);
  } else if (lexer.Accept(".minnctapersm") || lexer.Accept(".maxnctapersm") ||
             lexer.Accept(".maxnreg") || lexer.Accept(".maxclusterrank") ||
             lexer.Accept(".abi_preserve") || lexer.Accept(".abi_preserve_control")) {
    ParseCount(lexer);
  } else {
    return lexer.Accept(".noreturn") || lexer.Accept(".explicitcluster");
  }
  return true;
}

Function ParseFunction(Lexer& lexer, Linkage linkage) {
  Function function;
  function.is_kernel = lexer.Take().text == ".entry";
  function.linkage = linkage;
  if (!function.is_kernel) function.results = ParseParameters(lexer, function);
  function.name = lexer.Expect(Token::Kind::kName, "a function's name");
  function.parameters = ParseParameters(lexer, function);
  while (ParseTuningDirective(lexer, function)) continue;
  function.line = lexer.Peek().line;
  if (!lexer.Accept(";")) function.text = lexer.TakeBlock();
  return function;
}

void ParseFile(Lexer& lexer, Module& module) {
  const auto index = static_cast<int>(ParseCount(lexer));
  std::string_view name = lexer.Expect(Token::Kind::kString, "a file's name");
  if (lexer.Sees(Token::Kind::kString)) name = lexer.Take().text;  // The first was its folder.
  module.files[index] = name.substr(1, name.size() - 2);
  while (lexer.Accept(",")) ParseInteger(lexer);  // Its time and its size.
}

void ParseModuleStatement(Lexer& lexer, Module& module) {
  if (lexer.Accept(".file")) return ParseFile(lexer, module);
  if (lexer.Accept(".pragma")) {
    module.may_fuse &= !lexer.Sees(kNoFusion);
    return SkipStatement(lexer);
  }
  if (lexer.Accept(".section")) {
    lexer.Take();
    lexer.TakeBlock();
    return;
  }
  if (lexer.Accept(".alias")) {
    const std::string_view alias = lexer.Expect(Token::Kind::kName, "a name");
    lexer.Expect(",");
    module.aliases[alias] = lexer.Expect(Token::Kind::kName, "a name");
    return lexer.Expect(";");
  }
  const Linkage linkage = ParseLinkage(lexer);
  if (lexer.Sees(".entry") || lexer.Sees(".func")) {
    module.functions.push_back(ParseFunction(lexer, linkage));
  } else if (!ParseVariables(lexer, linkage, module.variables)) {
    lexer.FailExpecting("a function or a variable");
  }
}

}  // namespace

Module ParseModule(std::string_view text) {
  if (text.size() > kMostTextBytes)
    throw Malformed(1, Concat("the text is longer than ", DescribeSize(kMostTextBytes)));
  Lexer lexer(text, 1);
  Module module;
  ParseHeader(lexer, module);
  while (!lexer.Sees(Token::Kind::kEnd)) ParseModuleStatement(lexer, module);
  return module;
}

}  // namespace mycudart::ptx
