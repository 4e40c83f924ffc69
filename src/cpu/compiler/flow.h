// A function's basic blocks, and the order in which they are laid out.
#pragma once
#include <cstdint>
#include <vector>

#include "ptx/syntax.h"

namespace mycudart::cpu {

struct BasicBlock {
  std::vector<ptx::Instruction> instructions;
  std::vector<uint32_t> successors;
  bool falls_through = true;  // To the block with the next index.
};

struct Flow {
  std::vector<BasicBlock> blocks;      // In the order of the text. The last one only returns.
  std::vector<uint32_t> label_blocks;  // By label.
};

// Takes the instructions out of `body`.
Flow SplitIntoBlocks(ptx::Body& body);

// A block, or the one place from which a loop goes back to that block.
struct Placement {
  uint32_t block = 0;
  bool is_loop_end = false;
};

// The blocks that can be reached. Each comes after all that lead to it, save through a loop's end,
// and a loop comes whole before what follows it. So lanes that are ahead in this order can always
// wait for those behind.
std::vector<Placement> LayOut(const Flow& flow);

// How often each register is written and read.
struct RegisterUse {
  uint32_t writes = 0;
  uint32_t reads = 0;
};
std::vector<RegisterUse> CountUses(const Flow& flow, size_t registers);

// Whether its first operand is a result.
bool HasResult(const ptx::Instruction& instruction);

// Calls `visit(index, is_written)` with each register that it reads, and then each that it writes.
void ForEachRegister(const ptx::Instruction& instruction, const auto& visit) {
  const auto visit_parts = [&](const ptx::Operand& operand, bool is_written) {
    ptx::ForEachPart(operand, [&](const ptx::Operand& part) {
      if (part.kind == ptx::Operand::Kind::kRegister) visit(part.index, is_written);
    });
  };
  const bool has_result = HasResult(instruction);
  visit_parts(instruction.guard, false);
  for (size_t i = has_result; i < instruction.operands.size(); ++i)
    visit_parts(instruction.operands[i], false);
  if (has_result) visit_parts(instruction.operands[0], true);
}

}  // namespace mycudart::cpu
