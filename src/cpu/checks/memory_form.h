// A load, store or atomic that may reach global or shared memory, as the probes see it.
#pragma once
#include <algorithm>
#include <optional>

#include "cpu/compiler/form.h"

namespace mycudart::cpu::checks {

inline bool HasAnyOf(const ptx::Instruction& instruction,
                     std::initializer_list<std::string_view> modifiers) {
  return std::ranges::find_first_of(instruction.modifiers, modifiers) !=
         instruction.modifiers.end();
}

inline bool IsOneOf(const ptx::Instruction& instruction,
                    std::initializer_list<std::string_view> opcodes) {
  return std::ranges::count(opcodes, instruction.opcode) != 0;
}

inline bool IsSharedAddress(const Access& access, uint64_t address) {
  return access.space == ptx::Space::kShared ||
         (access.space == ptx::Space::kGeneric && address - kSharedWindow < kWindowSize);
}

inline bool UsesSharedOrGlobal(const ptx::Instruction& instruction) {
  const auto is_other = [](std::string_view modifier) {
    const ptx::Space space = ptx::ParseSpace(modifier).value_or(ptx::Space::kGeneric);
    return space == ptx::Space::kConst || space == ptx::Space::kLocal ||
           space == ptx::Space::kParam;
  };
  return IsOneOf(instruction, {"ld", "ldu", "st", "atom", "red"}) &&
         std::ranges::none_of(instruction.modifiers, is_other);
}

struct MemoryForm {
  // For an instruction of which UsesSharedOrGlobal holds.
  explicit MemoryForm(Form& form) {
    Form copy(form.instruction(), form.scope(), form.emitter());
    const ptx::Space space = copy.TakeSpace();
    std::tie(type, count) = copy.TakeTypeAndCount();
    const size_t place = HasResult(form.instruction()) ? 1 : 0;
    access = form.AccessOf(space, count * ptx::SizeOf(type), !form.opcode().starts_with("ld"));
    address = form.Address(form[place], space);
    if (place == 1) results = form.Parts(form[0], count);
    if (access.writes) sources = form.Parts(form[place + 1], count);
  }

  Access access;
  AddressOperand address;
  ptx::Type type;
  unsigned count;  // Of elements.
  std::span<const ptx::Operand> results, sources;
};

}  // namespace mycudart::cpu::checks
