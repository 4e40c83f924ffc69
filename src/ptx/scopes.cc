#include "ptx/scopes.h"

#include <charconv>

namespace mycudart::ptx {

void Scopes::Open() {
  scopes_.push_back({.parent = current_});
  current_ = scopes_.size() - 1;
}

void Scopes::DeclareRegister(std::string_view name, Type type, unsigned elements,
                             std::optional<uint32_t> count) {
  Scope& scope = scopes_[current_];
  (count ? scope.numbered : scope.single)[name] = {type, elements, count.value_or(1)};
}

void Scopes::DeclareVariable(uint32_t index) {
  scopes_[current_].variables[body_.variables[index].name] = index;
}

bool Scopes::DeclareLabel(std::string_view name, uint32_t index) {
  return scopes_[current_].labels.emplace(name, index).second;
}

Operand Scopes::Use(Registers& registers, uint32_t number) {
  // A register of 128 bits is given as a vector of its two halves.
  const bool is_wide = registers.type == Type::kB128;
  const unsigned elements = is_wide ? 2 : registers.elements;
  const auto [used, is_new] = registers.used.emplace(number, body_.registers.size());
  if (is_new)
    body_.registers.insert(body_.registers.end(), elements, is_wide ? Type::kB64 : registers.type);
  if (elements == 1) return {.kind = Operand::Kind::kRegister, .index = used->second};
  Operand vector{.kind = Operand::Kind::kVector};
  for (unsigned i = 0; i < elements; ++i)
    vector.parts.push_back({.kind = Operand::Kind::kRegister, .index = used->second + i});
  return vector;
}

Operand Scopes::Find(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  uint32_t number = UINT32_MAX;
  std::from_chars(stem.end(), name.end(), number);
  for (size_t i = current_; i != kNoScope; i = scopes_[i].parent) {
    Scope& scope = scopes_[i];
    if (const auto found = scope.numbered.find(stem);
        found != scope.numbered.end() && number < found->second.count) {
      return Use(found->second, number);
    }
    if (const auto found = scope.single.find(name); found != scope.single.end())
      return Use(found->second, 0);
    if (const auto found = scope.variables.find(name); found != scope.variables.end())
      return {.kind = Operand::Kind::kVariable, .index = found->second, .name = name};
  }
  return {.kind = Operand::Kind::kSymbol, .name = name};
}

std::optional<uint32_t> Scopes::FindLabel(std::string_view name, size_t scope) const {
  for (; scope != kNoScope; scope = scopes_[scope].parent) {
    const auto found = scopes_[scope].labels.find(name);
    if (found != scopes_[scope].labels.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace mycudart::ptx
