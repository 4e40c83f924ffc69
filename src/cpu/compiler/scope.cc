#include "cpu/compiler/scope.h"

#include <algorithm>

namespace mycudart::cpu {

using ptx::Space;

Scope::Scope(const Program& program, const Reach& reach, const Routines& routines,
             const Reach::Function& function, const Flow& flow, Emitter& emitter)
    : program_(program),
      reach_(reach),
      routines_(routines),
      function_(function),
      flow_(flow),
      emitter_(emitter),
      uses_(CountUses(flow, function.body.registers.size())),
      registers_(uses_.size()) {
  FindShortLivedRegisters();
  LayOutStack(*routines.at(function.symbol));
  for (size_t i = 0; i < flow.blocks.size(); ++i) block_targets_.push_back(emitter.NewTarget());
}

void Scope::FindShortLivedRegisters() {
  std::vector<const BasicBlock*> homes(registers_.size());
  for (const BasicBlock& block : flow_.blocks) {
    for (const ptx::Instruction& instruction : block.instructions) {
      ForEachRegister(instruction, [&](uint32_t index, bool is_written) {
        if (homes[index] == nullptr && is_written && !instruction.IsGuarded())
          registers_[index].uses_left = uses_[index].reads + uses_[index].writes;
        if (homes[index] != nullptr && homes[index] != &block)
          registers_[index].uses_left = UINT32_MAX;
        homes[index] = &block;
      });
    }
  }
  // The others come first, so that none of them takes a slot that was given back inside a loop.
  for (uint32_t index = 0; index < registers_.size(); ++index) {
    if (homes[index] != nullptr && registers_[index].uses_left == UINT32_MAX) Register(index);
  }
  carry_ = emitter_.NewRegister(Width::kPredicate);
}

void Scope::LayOutStack(Routine& routine) {
  const ptx::Function& declared = *function_.symbol->function;
  if (IsKernel()) {
    for (const StackArea& area : LayOutParameters(declared))
      variables_.push_back({Space::kParam, kParameterWindow + area.offset, area.size});
  }
  for (size_t i = variables_.size(); i < function_.body.variables.size(); ++i) {
    const ptx::Variable& variable = function_.body.variables[i];
    if (variable.space == Space::kShared) {
      const auto placed = reach_.shared_offsets.find(&variable);
      variables_.push_back(
          {Space::kShared, placed != reach_.shared_offsets.end() ? placed->second : 0});
      continue;
    }
    if (variable.space != Space::kLocal && variable.space != Space::kParam)
      throw Unsupported(Concat("a global variable inside a function, ", variable.name));
    const uint64_t start = (routine.stack_bytes + variable.alignment - 1) & -variable.alignment;
    if (start + variable.size > INT32_MAX)
      throw ptx::Malformed(variable.line, "the function has too much local memory");
    routine.stack_bytes = start + variable.size;
    if (variable.space == Space::kLocal) routine.least_stack_bytes += variable.size;
    routine.stack_alignment = std::max<uint32_t>(routine.stack_alignment, variable.alignment);
    variables_.push_back({variable.space, start, variable.size, !IsKernel()});
    const StackArea area{static_cast<uint32_t>(start), static_cast<uint32_t>(variable.size)};
    if (i < declared.results.size()) {
      routine.results.push_back(area);
    } else if (i < declared.results.size() + declared.parameters.size()) {
      routine.parameters.push_back(area);
    }
  }
}

Value Scope::Register(uint32_t index) {
  std::optional<Value>& value = registers_[index].value;
  if (!value) {
    const unsigned bits = ptx::BitsOf(function_.body.registers[index]);
    value = emitter_.NewRegister(bits == 1    ? Width::kPredicate
                                 : bits == 64 ? Width::k64
                                              : Width::k32);
  }
  return *value;
}

void Scope::FinishInstruction(const ptx::Instruction& instruction) {
  ForEachRegister(instruction, [&](uint32_t index, bool) {
    RegisterState& state = registers_[index];
    if (--state.uses_left == 0 && state.value) emitter_.FreeRegister(*state.value);
  });
}

std::optional<Location> Scope::Locate(const ptx::Operand& operand) const {
  if (operand.kind == ptx::Operand::Kind::kVariable) return variables_[operand.index];
  if (operand.kind != ptx::Operand::Kind::kSymbol) return std::nullopt;
  const ptx::Symbol* symbol = program_.linked()->Find(operand.name, *function_.symbol->module);
  if (symbol == nullptr) return std::nullopt;
  const Space space = symbol->variable != nullptr ? symbol->variable->space : Space::kGlobal;
  if (space == Space::kShared) return Location{space, reach_.shared_offsets.at(symbol->variable)};
  if (space != Space::kGlobal && space != Space::kConst) return std::nullopt;
  return Location{space, program_.AddressOf(*symbol)};
}

const Routine* Scope::FindRoutine(std::string_view name) const {
  const auto found = routines_.find(program_.linked()->Find(name, *function_.symbol->module));
  return found != routines_.end() && !found->first->function->is_kernel ? found->second : nullptr;
}

}  // namespace mycudart::cpu
