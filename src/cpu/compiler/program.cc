#include "cpu/compiler/program.h"

#include <cstring>

namespace mycudart::cpu {

std::vector<StackArea> LayOutParameters(const ptx::Function& kernel) {
  constexpr uint64_t kMostBytes = 32764;
  std::vector<StackArea> areas;
  uint64_t end = 0;
  for (const ptx::Variable& parameter : kernel.parameters) {
    const uint64_t start = (end + parameter.alignment - 1) & -parameter.alignment;
    end = start + parameter.size;
    if (end > kMostBytes) {
      throw ptx::Malformed(parameter.line,
                           Concat("a kernel's parameters can have ", kMostBytes, " bytes at most"));
    }
    areas.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(parameter.size)});
  }
  return areas;
}

Program::Program(std::shared_ptr<const ptx::Linked> linked, Allocator allocate)
    : linked_(std::move(linked)) {
  std::vector<const ptx::Symbol*> fresh;
  for (const ptx::Symbol& symbol : linked_->symbols()) {
    const ptx::Variable* variable = symbol.variable;
    if (variable == nullptr) continue;
    if (variable->space != ptx::Space::kGlobal && variable->space != ptx::Space::kConst) continue;
    Home home = allocate(*variable);
    regions_[&symbol] = std::move(home.region);
    if (home.is_new) fresh.push_back(&symbol);
  }
  for (const ptx::Symbol* symbol : fresh) Initialise(*symbol, regions_[symbol]);
}

void Program::Initialise(const ptx::Symbol& symbol, const Region& region) const {
  const ptx::Initialiser& initialiser = symbol.variable->initialiser;
  for (const auto& [offset, values] : initialiser.bytes)
    std::memcpy(region.host + offset, values.data(), values.size());
  for (const ptx::Initialiser::Address& entry : initialiser.addresses) {
    // A table may name a function that nothing defines. A call through that entry faults.
    const ptx::Symbol* target = linked_->Find(entry.symbol, *symbol.module);
    const uint64_t address = target != nullptr ? AddressOf(*target) + entry.addend : 0;
    const uint64_t bits = address >> (8 * entry.first_byte);
    std::memcpy(region.host + entry.offset, &bits, entry.size);
  }
}

const Region* Program::RegionOf(const ptx::Symbol& symbol) const {
  const auto found = regions_.find(&symbol);
  return found != regions_.end() ? &found->second : nullptr;
}

uint64_t Program::AddressOf(const ptx::Symbol& symbol) const {
  if (symbol.function != nullptr)
    return kFunctionWindow + 16 * (&symbol - linked_->symbols().data());
  const Region* region = RegionOf(symbol);
  return region != nullptr ? region->address : 0;
}

}  // namespace mycudart::cpu
