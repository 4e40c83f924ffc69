// What the names in a function's body stand for. Each pair of braces is a scope.
#pragma once
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/syntax.h"

namespace mycudart::ptx {

class Scopes {
 public:
  // Registers are added to `body` when they are first used.
  explicit Scopes(Body& body) : body_(body) {}

  void Open();
  void Close() { current_ = scopes_[current_].parent; }
  size_t current() const { return current_; }

  // `count` is the 5 of %r<5>, which declares %r0 to %r4.
  void DeclareRegister(std::string_view name, Type type, unsigned elements,
                       std::optional<uint32_t> count);
  void DeclareVariable(uint32_t index);
  // Returns false if this scope has a label of that name already.
  bool DeclareLabel(std::string_view name, uint32_t index);

  // A register, a vector of registers or a variable. Any other name is a symbol.
  Operand Find(std::string_view name);

  // Labels are used before they are declared, so these are looked up at the end.
  std::optional<uint32_t> FindLabel(std::string_view name, size_t scope) const;

 private:
  static constexpr size_t kNoScope = SIZE_MAX;

  struct Registers {
    Type type{};
    unsigned elements = 1;
    uint32_t count = 1;
    std::unordered_map<uint32_t, uint32_t> used{};  // From the number in a name to an index.
  };
  struct Scope {
    size_t parent = kNoScope;
    std::unordered_map<std::string_view, Registers> single{}, numbered{};
    std::unordered_map<std::string_view, uint32_t> variables{}, labels{};
  };

  Operand Use(Registers& registers, uint32_t number);

  Body& body_;
  std::vector<Scope> scopes_;
  size_t current_ = kNoScope;
};

}  // namespace mycudart::ptx
