// Joins modules into one program, by finding the definition of each name.
#pragma once
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/syntax.h"

namespace mycudart::ptx {

// A function or a variable.
struct Symbol {
  const Module* module = nullptr;
  const Function* function = nullptr;
  const Variable* variable = nullptr;
};

class Linked {
 public:
  // Parses each text. Throws Malformed, also for a name that two of them define. A name that none
  // defines matters only to a kernel that uses it.
  explicit Linked(std::vector<std::string> texts);
  Linked(const Linked&) = delete;
  Linked& operator=(const Linked&) = delete;

  // What the name means in that module, or null.
  const Symbol* Find(std::string_view name, const Module& module) const;

  // What it means to the host, which also sees the names that are internal to a module.
  const Symbol* Find(std::string_view name) const;

  // The definitions that count, in the order of the texts.
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::vector<std::string>& texts() const { return texts_; }
  const std::vector<Module>& modules() const { return modules_; }

 private:
  using Names = std::unordered_map<std::string_view, size_t>;  // Indexes of `symbols_`.

  void Define(std::string_view name, Linkage linkage, int line, const Symbol& symbol);

  std::vector<std::string> texts_;
  std::vector<Module> modules_;
  std::vector<Symbol> symbols_;
  Names external_;
  std::vector<Names> internal_;  // By module.
};

}  // namespace mycudart::ptx
