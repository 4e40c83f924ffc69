#include "symbols/signature.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/demangle.h"

namespace mycudart::symbols {
namespace {

struct Builtin {
  std::string_view name;
  Type type;
  size_t size;
};

constexpr Builtin kBuiltins[] = {
    {"bool", Type::kBool, 1},          {"char", Type::kSigned, 1},
    {"signed char", Type::kSigned, 1}, {"unsigned char", Type::kUnsigned, 1},
    {"short", Type::kSigned, 2},       {"unsigned short", Type::kUnsigned, 2},
    {"int", Type::kSigned, 4},         {"unsigned int", Type::kUnsigned, 4},
    {"long", Type::kSigned, 8},        {"unsigned long", Type::kUnsigned, 8},
    {"long long", Type::kSigned, 8},   {"unsigned long long", Type::kUnsigned, 8},
    {"float", Type::kFloat, 4},        {"double", Type::kFloat, 8}};

int Nesting(char c) {
  if (c == '(' || c == '<' || c == '[' || c == '{') return 1;
  return c == ')' || c == '>' || c == ']' || c == '}' ? -1 : 0;
}

// Where the final parenthesis opens, or npos.
size_t FindParameterList(std::string_view text) {
  int depth = 0;
  for (size_t i = text.ends_with(')') ? text.size() : 0; i-- > 0;) {
    if (text[i] == ')') ++depth;
    if (text[i] == '(' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

// Nothing, if the brackets do not pair up, as with an `a < b` in a template argument.
std::vector<std::string_view> SplitAtCommas(std::string_view list) {
  std::vector<std::string_view> items;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < list.size() && depth >= 0; ++i) {
    depth += Nesting(list[i]);
    if (list[i] != ',' || depth != 0) continue;
    items.push_back(Trim(list.substr(start, i - start)));
    start = i + 1;
  }
  items.push_back(Trim(list.substr(start)));
  return depth == 0 ? items : std::vector<std::string_view>();
}

Signature::Parameter Describe(std::string_view name, size_t size) {
  // The demangler writes "float const*".
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (name.ends_with(qualifier)) name.remove_suffix(qualifier.size());
  }
  constexpr std::string_view kToConst = " const*";
  if (name.ends_with('*')) {
    if (size != sizeof(void*)) return {"", Type::kBytes, size};
    const bool simple = name.ends_with(kToConst) && std::ranges::count(name, '*') == 1;
    return {simple ? Concat("const ", name.substr(0, name.size() - kToConst.size()), "*")
                   : std::string(name),
            Type::kPointer, size};
  }
  const Builtin* builtin = std::ranges::find(kBuiltins, name, &Builtin::name);
  if (builtin == std::end(kBuiltins)) return {std::string(name), Type::kBytes, size};
  if (builtin->size != size) return {"", Type::kBytes, size};
  return {std::string(name), builtin->type, size};
}

// The name, and the types of the parameters. A kernel without any has one, which is empty.
std::pair<std::string_view, std::vector<std::string_view>> Split(const std::string& mangled,
                                                                 std::string_view demangled) {
  const bool is_mangled = demangled != mangled;
  if (is_mangled && demangled.ends_with(") const")) demangled.remove_suffix(6);
  const size_t list = is_mangled ? FindParameterList(demangled) : std::string_view::npos;
  if (list == std::string_view::npos) return {demangled, {}};
  std::string_view name = demangled.substr(0, list);
  if (name.starts_with("void ")) name.remove_prefix(5);
  return {name, SplitAtCommas(demangled.substr(list + 1, demangled.size() - list - 2))};
}

}  // namespace

size_t GroupLength(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += Nesting(text[i]);
    if (depth == 0) return i + 1;
  }
  return text.size();
}

Signature ReadSignature(const std::string& mangled, std::span<const uint32_t> sizes) {
  const std::string demangled = Demangle(mangled);
  const auto [name, types] = Split(mangled, demangled);
  Signature signature{std::string(name), {}};
  for (size_t i = 0; i < sizes.size(); ++i) {
    signature.parameters.push_back(types.size() == sizes.size()
                                       ? Describe(types[i], sizes[i])
                                       : Signature::Parameter{"", Type::kBytes, sizes[i]});
  }
  return signature;
}

std::optional<size_t> CountParameters(const std::string& mangled) {
  const std::string demangled = Demangle(mangled);
  const std::vector<std::string_view> types = Split(mangled, demangled).second;
  if (types.empty()) return std::nullopt;
  return types.size() - std::ranges::count(types, "");
}

}  // namespace mycudart::symbols
