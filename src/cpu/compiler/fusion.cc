#include "cpu/compiler/fusion.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace mycudart::cpu {
namespace {

using ptx::Instruction;
using ptx::Operand;

bool Has(const Instruction& instruction, std::string_view modifier) {
  return std::ranges::count(instruction.modifiers, modifier) != 0;
}

bool MayFuse(const Instruction& instruction) {
  if (instruction.operands.size() != 3 || instruction.modifiers.empty()) return false;
  const std::optional<ptx::Type> type = ptx::ParseType(instruction.modifiers.back());
  const size_t others = Has(instruction, "ftz") + Has(instruction, "sat");
  return type && ptx::IsFloat(*type) && instruction.modifiers.size() == 1 + others;
}

class BlockFuser {
 public:
  BlockFuser(const std::vector<RegisterUse>& uses, std::vector<ptx::Type>& registers)
      : uses_(uses), registers_(registers) {}

  void Fuse(std::vector<Instruction>& instructions) {
    for (const Instruction& instruction : instructions) Survey(instruction);
    if (products_.empty()) return;
    for (const Instruction& instruction : instructions) {
      if (const int term = FusedTerm(instruction))
        ++Find(instruction.operands[term])->product->fused;
    }
    for (const Instruction& instruction : instructions) Rewrite(instruction);
    instructions = std::move(output_);
  }

 private:
  struct Product {
    const Instruction* mul;
    uint32_t reads = 0, additions = 0, fused = 0;
    std::array<Operand, 2> factors{};
  };
  struct Holder {
    Product* product;
    bool is_negated;
    const Instruction* writer;
  };

  const Holder* Find(const Operand& operand) const {
    if (operand.kind != Operand::Kind::kRegister) return nullptr;
    const auto found = holders_.find(operand.index);
    return found != holders_.end() ? &found->second : nullptr;
  }

  bool WritesOnlyValue(const Instruction& instruction) const {
    const Operand& result = instruction.operands[0];
    return !instruction.IsGuarded() && result.kind == Operand::Kind::kRegister &&
           uses_[result.index].writes == 1;
  }

  // The product that this operand of an addition holds, or null.
  Product* Addend(const Instruction& add, int term) const {
    if ((add.opcode != "add" && add.opcode != "sub") || !MayFuse(add)) return nullptr;
    const Holder* holder = Find(add.operands[term]);
    if (holder == nullptr || holder->writer >= &add) return nullptr;
    const Instruction& mul = *holder->product->mul;
    const bool alike =
        mul.modifiers.back() == add.modifiers.back() && Has(mul, "ftz") == Has(add, "ftz");
    return alike ? holder->product : nullptr;
  }

  // 1 or 2, or 0 for neither.
  int FusedTerm(const Instruction& add) const {
    for (const int term : {1, 2}) {
      const Product* product = Addend(add, term);
      if (product != nullptr && product->additions == product->reads) return term;
    }
    return 0;
  }

  void Hold(const Instruction& writer, Product* product, bool is_negated) {
    holders_[writer.operands[0].index] = {product, is_negated, &writer};
    product->reads += uses_[writer.operands[0].index].reads;
  }

  void Survey(const Instruction& instruction) {
    const bool is_neg = instruction.opcode == "neg";
    if (instruction.opcode == "mul" && MayFuse(instruction) && !Has(instruction, "sat")) {
      if (WritesOnlyValue(instruction))
        Hold(instruction, &products_.emplace_back(Product{&instruction}), false);
    } else if ((is_neg || instruction.opcode == "mov") && instruction.operands.size() == 2) {
      const Holder* source = Find(instruction.operands[1]);
      if (source == nullptr || !WritesOnlyValue(instruction) || instruction.modifiers.empty())
        return;
      if (is_neg && instruction.modifiers.back() != source->product->mul->modifiers.back()) return;
      --source->product->reads;
      Hold(instruction, source->product, source->is_negated != is_neg);
    }
    for (const int term : {1, 2}) {
      if (Product* product = Addend(instruction, term)) ++product->additions;
    }
  }

  // Adds `opcode` of `source`, in the type of `like`, and returns its result.
  Operand Derive(std::string_view opcode, const Operand& source, const Instruction& like) {
    Operand result{.kind = Operand::Kind::kRegister, .index = uint32_t(registers_.size())};
    registers_.push_back(ptx::ParseType(like.modifiers.back()).value_or(ptx::Type::kF32));
    output_.push_back({opcode, {like.modifiers.back()}, {}, {result, source}, like.position});
    return result;
  }

  void Rewrite(const Instruction& instruction) {
    if (const int term = FusedTerm(instruction)) {
      const Holder& holder = *Find(instruction.operands[term]);
      const bool is_sub = instruction.opcode == "sub";
      auto [a, b] = holder.product->factors;
      Operand c = instruction.operands[3 - term];
      if (holder.is_negated != (is_sub && term == 2)) a = Derive("neg", a, instruction);
      if (is_sub && term == 1) c = Derive("neg", c, instruction);
      Instruction& fma = output_.emplace_back(instruction);
      fma.opcode = "fma";
      fma.modifiers.insert(fma.modifiers.begin(), "rn");
      fma.operands = {instruction.operands[0], a, b, c};
      return;
    }
    const Holder* holder = HasResult(instruction) ? Find(instruction.operands[0]) : nullptr;
    Product* product = holder != nullptr ? holder->product : nullptr;
    if (product != nullptr && product->fused != 0 && product->mul == &instruction) {
      for (const int i : {0, 1}) {
        const Operand& factor = instruction.operands[1 + i];
        const bool may_change =
            factor.kind == Operand::Kind::kRegister && uses_[factor.index].writes > 1;
        product->factors[i] = may_change ? Derive("mov", factor, instruction) : factor;
      }
    }
    if (product == nullptr || product->fused < product->reads) output_.push_back(instruction);
  }

  const std::vector<RegisterUse>& uses_;
  std::vector<ptx::Type>& registers_;
  std::deque<Product> products_;
  std::unordered_map<uint32_t, Holder> holders_;  // By register.
  std::vector<Instruction> output_;
};

}  // namespace

void FuseMultiplyAdd(Flow& flow, std::vector<ptx::Type>& registers) {
  const std::vector<RegisterUse> uses = CountUses(flow, registers.size());
  for (BasicBlock& block : flow.blocks) BlockFuser(uses, registers).Fuse(block.instructions);
}

}  // namespace mycudart::cpu
