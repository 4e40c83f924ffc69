// What the names of the function that is being compiled stand for in the engine.
#pragma once
#include <optional>
#include <unordered_map>
#include <vector>

#include "cpu/compiler/emitter.h"
#include "cpu/compiler/flow.h"
#include "cpu/compiler/program.h"
#include "cpu/compiler/reach.h"

namespace mycudart::cpu {

using Routines = std::unordered_map<const ptx::Symbol*, Routine*>;

// A variable's or a function's address in its own state space.
struct Location {
  ptx::Space space = ptx::Space::kGlobal;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_in_frame = false;  // Then it is counted from the start of the frame's stack.
};

class Scope {
 public:
  Scope(const Program& program, const Reach& reach, const Routines& routines,
        const Reach::Function& function, const Flow& flow, Emitter& emitter);

  // A register that lives within one block gets its slot when it is first written, and gives it
  // back after its last use. Frames then stay small enough for the CPU's cache.
  Value Register(uint32_t index);
  void FinishInstruction(const ptx::Instruction& instruction);
  bool IsRead(uint32_t index) const { return uses_[index].reads != 0; }
  Value carry_flag() const { return carry_; }

  // Nothing for an operand that is neither a variable nor a function.
  std::optional<Location> Locate(const ptx::Operand& operand) const;
  const Routine* FindRoutine(std::string_view name) const;

  // A branch back to the start of a loop goes to the loop's end.
  Target BlockTarget(uint32_t block) const { return block_targets_[block]; }
  Target LabelTarget(uint32_t label) const { return BlockTarget(flow_.label_blocks[label]); }
  void Redirect(uint32_t block, Target target) { block_targets_[block] = target; }
  const ptx::Label& label(uint32_t index) const { return function_.body.labels[index]; }

  const ptx::Module& module() const { return *function_.symbol->module; }
  const Flow& flow() const { return flow_; }
  const std::vector<RegisterUse>& uses() const { return uses_; }
  bool IsKernel() const { return function_.symbol->function->is_kernel; }

 private:
  struct RegisterState {
    std::optional<Value> value;
    uint32_t uses_left = UINT32_MAX;  // If it lives within one block.
  };

  void FindShortLivedRegisters();
  void LayOutStack(Routine& routine);

  const Program& program_;
  const Reach& reach_;
  const Routines& routines_;
  const Reach::Function& function_;
  const Flow& flow_;
  Emitter& emitter_;
  std::vector<RegisterUse> uses_;
  std::vector<RegisterState> registers_;
  std::vector<Location> variables_;
  std::vector<Target> block_targets_;
  Value carry_{};
};

}  // namespace mycudart::cpu
