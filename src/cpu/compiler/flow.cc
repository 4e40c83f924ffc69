#include "cpu/compiler/flow.h"

#include <algorithm>

namespace mycudart::cpu {
namespace {

using Kind = ptx::Operand::Kind;

bool IsBranch(const ptx::Instruction& instruction) {
  return instruction.opcode == "bra" || instruction.opcode == "brx";
}

bool EndsBlock(const ptx::Instruction& instruction) {
  return IsBranch(instruction) || instruction.opcode == "ret" || instruction.opcode == "exit";
}

// Orders blocks by their strongly connected components, which are the loops, and then each loop in
// the same way without the edges to its start.
class Sorter {
 public:
  explicit Sorter(const Flow& flow) : flow_(flow), marks_(flow.blocks.size()) {}

  std::vector<Placement> Sort() && {
    Place(0, 0);
    return std::move(order_);
  }

 private:
  struct Mark {
    uint32_t search = 0;  // The search that is to look at this block.
    uint32_t number = 0, lowest = 0;
    bool is_placed = false, is_open = false;
  };
  using Component =
      std::vector<uint32_t>;  // Its first block is the one through which it is entered.

  // Tarjan's algorithm, with a stack of its own. What follows a component is found before it.
  std::vector<Component> FindComponents(uint32_t start, uint32_t search) {
    std::vector<Component> components;
    std::vector<uint32_t> open;
    std::vector<std::pair<uint32_t, size_t>>
        path;  // Blocks, and how many successors each has left.
    uint32_t count = 0;
    const auto enter = [&](uint32_t block) {
      marks_[block].number = marks_[block].lowest = ++count;
      marks_[block].is_open = true;
      open.push_back(block);
      path.emplace_back(block, flow_.blocks[block].successors.size());
    };
    for (enter(start); !path.empty();) {
      auto& [block, left] = path.back();
      Mark& mark = marks_[block];
      if (left != 0) {
        const uint32_t next = flow_.blocks[block].successors[--left];
        if (marks_[next].search != search || marks_[next].is_placed) continue;
        if (marks_[next].number == 0) {
          enter(next);
        } else if (marks_[next].is_open) {
          mark.lowest = std::min(mark.lowest, marks_[next].number);
        }
        continue;
      }
      if (mark.lowest == mark.number) {
        const auto first = std::find(open.rbegin(), open.rend(), block).base() - 1;
        for (const uint32_t member : components.emplace_back(first, open.end()))
          marks_[member].is_open = false;
        open.erase(first, open.end());
      }
      path.pop_back();
      if (path.empty()) break;
      uint32_t& lowest = marks_[path.back().first].lowest;
      lowest = std::min(lowest, mark.lowest);
    }
    return components;
  }

  void Place(uint32_t start, int depth) {
    const std::vector<Component> components = FindComponents(start, marks_[start].search);
    for (auto component = components.rbegin(); component != components.rend(); ++component) {
      const uint32_t first = component->front();
      const std::vector<uint32_t>& successors = flow_.blocks[first].successors;
      const bool is_loop = component->size() > 1 ||
                           (!marks_[first].is_placed && std::ranges::count(successors, first) != 0);
      if (!is_loop) {
        order_.push_back({first});
        continue;
      }
      if (depth == ptx::kDeepestNesting) {
        throw ptx::Malformed(flow_.blocks[first].instructions.front().position.line,
                             Concat("loops are nested more than ", depth, " deep"));
      }
      ++searches_;
      for (const uint32_t member : *component) marks_[member] = {.search = searches_};
      marks_[first].is_placed = true;
      Place(first, depth + 1);
      order_.push_back({first, true});
    }
  }

  const Flow& flow_;
  std::vector<Mark> marks_;
  std::vector<Placement> order_;
  uint32_t searches_ = 0;
};

}  // namespace

Flow SplitIntoBlocks(ptx::Body& body) {
  const size_t count = body.instructions.size();
  std::vector<bool> is_target(count + 1);
  std::vector<std::vector<uint32_t>> targets(count);  // The labels of each branch.
  for (size_t i = 0; i < count; ++i) {
    if (!IsBranch(body.instructions[i])) continue;
    for (const ptx::Operand& operand : body.instructions[i].operands) {
      if (operand.kind != Kind::kLabel) continue;
      if (body.instructions[i].opcode == "bra") targets[i].push_back(operand.index);
      for (const ptx::Operand& listed : body.labels[operand.index].targets) {
        if (listed.kind == Kind::kLabel) targets[i].push_back(listed.index);
      }
    }
    for (const uint32_t label : targets[i]) is_target[body.labels[label].instruction] = true;
  }

  std::vector<uint32_t> block_of(count + 1);
  for (size_t i = 1; i <= count; ++i) {
    const bool begins = is_target[i] || i == count || EndsBlock(body.instructions[i - 1]);
    block_of[i] = block_of[i - 1] + begins;
  }
  Flow flow;
  flow.blocks.resize(block_of[count] + 1);
  for (const ptx::Label& label : body.labels)
    flow.label_blocks.push_back(block_of[label.instruction]);
  for (size_t i = 0; i < count; ++i) {
    BasicBlock& block = flow.blocks[block_of[i]];
    const ptx::Instruction& last = block.instructions.emplace_back(std::move(body.instructions[i]));
    if (block_of[i + 1] == block_of[i]) continue;
    block.falls_through = !EndsBlock(last) || last.IsGuarded();
    if (block.falls_through) block.successors.push_back(block_of[i + 1]);
    for (const uint32_t label : targets[i]) block.successors.push_back(flow.label_blocks[label]);
  }
  flow.blocks.back().instructions.emplace_back().opcode = "ret";
  flow.blocks.back().falls_through = false;
  return flow;
}

std::vector<Placement> LayOut(const Flow& flow) { return Sorter(flow).Sort(); }

bool HasResult(const ptx::Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  if (instruction.operands.empty() || instruction.operands[0].kind == Kind::kAddress) return false;
  if (opcode == "bar" || opcode == "barrier")
    return std::ranges::count(instruction.modifiers, "red") != 0;
  return opcode != "brx" && opcode != "call" && opcode != "nanosleep" && opcode != "stackrestore";
}

std::vector<RegisterUse> CountUses(const Flow& flow, size_t registers) {
  std::vector<RegisterUse> uses(registers);
  for (const BasicBlock& block : flow.blocks) {
    for (const ptx::Instruction& instruction : block.instructions) {
      ForEachRegister(instruction, [&](uint32_t index, bool is_written) {
        ++(is_written ? uses[index].writes : uses[index].reads);
      });
    }
  }
  return uses;
}

}  // namespace mycudart::cpu
