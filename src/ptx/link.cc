#include "ptx/link.h"

#include "ptx/parser.h"

namespace mycudart::ptx {

Linked::Linked(std::vector<std::string> texts)
    : texts_(std::move(texts)), internal_(texts_.size()) {
  for (const std::string& text : texts_) modules_.push_back(ParseModule(text));
  for (const Module& module : modules_) {
    for (const Function& function : module.functions) {
      if (function.IsDefined())
        Define(function.name, function.linkage, function.line, {&module, &function, nullptr});
    }
    for (const Variable& variable : module.variables) {
      // An extern array in shared memory is defined by each launch.
      if (variable.linkage != Linkage::kExtern || variable.space == Space::kShared)
        Define(variable.name, variable.linkage, variable.line, {&module, nullptr, &variable});
    }
    for (const auto& [alias, name] : module.aliases) {
      if (const Symbol* symbol = Find(name, module))
        external_.emplace(alias, symbol - symbols_.data());
    }
  }
}

void Linked::Define(std::string_view name, Linkage linkage, int line, const Symbol& symbol) {
  const bool is_external = linkage == Linkage::kVisible || linkage == Linkage::kWeak;
  Names& names = is_external ? external_ : internal_[symbol.module - modules_.data()];
  const auto [known, is_new] = names.emplace(name, symbols_.size());
  if (is_new) return symbols_.push_back(symbol);
  if (linkage == Linkage::kWeak || linkage == Linkage::kExtern) return;
  Symbol& earlier = symbols_[known->second];
  if ((earlier.function ? earlier.function->linkage : earlier.variable->linkage) != Linkage::kWeak)
    throw Malformed(line, Concat(name, " is defined twice"));
  earlier = symbol;
}

const Symbol* Linked::Find(std::string_view name, const Module& module) const {
  for (const Names* names : {&internal_[&module - modules_.data()], &external_}) {
    if (const auto found = names->find(name); found != names->end())
      return &symbols_[found->second];
  }
  return nullptr;
}

const Symbol* Linked::Find(std::string_view name) const {
  for (const Module& module : modules_) {
    if (const Symbol* symbol = Find(name, module)) return symbol;
  }
  return nullptr;
}

}  // namespace mycudart::ptx
