#include "cpu/checks/taint_probes.h"

#include "cpu/checks/memory_form.h"

namespace mycudart::cpu::checks {
namespace {

// Where it is in doubt, a result counts as set.
enum class Rule : uint8_t {
  kSet,
  kCopy,     // It has a part of its one source.
  kPack,     // It has parts of its sources, and so is unset only if all are.
  kCompute,  // It is unset if any source is.
};

std::vector<uint32_t> RegistersOf(const ptx::Instruction& instruction, bool are_written) {
  std::vector<uint32_t> registers;
  ForEachRegister(instruction, [&](uint32_t index, bool is_written) {
    if (is_written == are_written) registers.push_back(index);
  });
  if (!are_written && instruction.guard.kind == ptx::Operand::Kind::kRegister)
    registers.erase(registers.begin());
  return registers;
}

Rule RuleOf(const ptx::Instruction& instruction) {
  if (IsOneOf(instruction, {"ld",   "ldu",  "atom",     "vote",      "match",   "redux", "elect",
                            "mma",  "wmma", "ldmatrix", "movmatrix", "tex",     "tld4",  "txq",
                            "suld", "suq",  "mbarrier", "bar",       "barrier", "call"}))
    return Rule::kSet;
  // This sets some of the bits.
  if (instruction.opcode == "or" && instruction.operands.size() == 3 &&
      instruction.operands[2].kind == ptx::Operand::Kind::kInteger)
    return Rule::kSet;
  const auto is_float = [](std::string_view modifier) {
    return ptx::IsFloat(ptx::ParseType(modifier).value_or(ptx::Type::kB32));
  };
  if (IsOneOf(instruction, {"mov", "and", "or", "prmt", "bfi", "lop3", "shf"}) ||
      (instruction.opcode == "setp" && instruction.operands.size() > 3))
    return Rule::kPack;
  const bool moves_bytes = IsOneOf(instruction, {"shl", "shr"}) && !instruction.operands.empty() &&
                           instruction.operands.back().bits % 8 == 0;
  if (moves_bytes || IsOneOf(instruction, {"bfe", "cvta"}) ||
      (instruction.opcode == "cvt" && std::ranges::none_of(instruction.modifiers, is_float)))
    return Rule::kCopy;
  return Rule::kCompute;
}

std::vector<bool> FindTaintable(const Scope& scope) {
  std::vector<std::vector<uint32_t>> users(scope.uses().size());
  std::vector<uint32_t> pending;
  for (const BasicBlock& block : scope.flow().blocks) {
    for (const ptx::Instruction& instruction : block.instructions) {
      const bool is_origin = UsesSharedOrGlobal(instruction) || instruction.opcode == "shfl";
      if (!is_origin && RuleOf(instruction) == Rule::kSet) continue;
      const std::vector<uint32_t> results = RegistersOf(instruction, true);
      if (is_origin) std::ranges::copy(results, std::back_inserter(pending));
      for (const uint32_t source : RegistersOf(instruction, false))
        std::ranges::copy(results, std::back_inserter(users[source]));
    }
  }
  std::vector<bool> is_taintable(users.size());
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (is_taintable[index]) continue;
    is_taintable[index] = true;
    std::ranges::copy(users[index], std::back_inserter(pending));
  }
  return is_taintable;
}

}  // namespace

TaintProbes::TaintProbes(Scope& scope, Emitter& emitter)
    : none_{emitter.Constant(0, Width::k32).slot} {
  constexpr unsigned kInRegister = 10;
  static_assert(kInRegister * sizeof(Taint) <= sizeof(Lanes<uint32_t>));
  std::vector<TaintRegister> all;
  for (const bool is_taintable : FindTaintable(scope)) {
    if (is_taintable) {
      Slot slot =
          all.size() % kInRegister == 0 ? emitter.NewRegister(Width::k32).slot : all.back().slot;
      if (all.size() % kInRegister != 0) slot.offset += sizeof(Taint);
      all.push_back({slot});
    }
    taints_.push_back(is_taintable ? all.back() : none_);
  }
  // A frame has what its last user left there.
  emitter.Emit([all](Warp& warp) {
    for (const TaintRegister reg : all) SetTaint(warp, reg, {});
  });
}

void TaintProbes::EmitUse(Form& form, const ptx::Operand& operand, Place place,
                          const char* deed) const {
  if (Of(operand).slot.is_constant) return;
  form.Emit([=, reg = Of(operand)](Warp& warp) {
    const Taint taint = TaintIn(warp, reg).Of(warp.active());
    if (taint.lanes != 0)
      ReportUnset(taint.origin,
                  BlockChecker::Of(warp).ActorAt(warp, FirstLane(taint.lanes), place, deed));
  });
}

void TaintProbes::EmitSelection(Form& form) const {
  form.Emit([out = Of(form[0]), a = Of(form[1]), b = Of(form[2]), c = Of(form[3]),
             choice = form.In<bool>(form[3])](Warp& warp) {
    Taint taint = TaintIn(warp, c);
    taint.computed = taint.lanes;
    taint.Add(TaintIn(warp, a).Of(warp[choice].lanes & warp.active()));
    taint.Add(TaintIn(warp, b).Of(~warp[choice].lanes & warp.active()));
    SetTaint(warp, out, taint);
  });
}

// In `is_inside && value > 0`, the compiler may compare before it knows whether that counts.
void TaintProbes::EmitLogic(Form& form) const {
  form.Emit([out = Of(form[0]), a = Of(form[1]), b = Of(form[2]), x = form.In<bool>(form[1]),
             y = form.In<bool>(form[2]),
             flip = form.opcode() == "and" ? kAllLanes : 0](Warp& warp) {
    Taint taint = TaintIn(warp, a);
    const Mask decided = ((warp[x].lanes ^ flip) & ~taint.lanes) |
                         ((warp[y].lanes ^ flip) & ~TaintIn(warp, b).lanes);
    taint.Add(TaintIn(warp, b));
    SetTaint(warp, out, taint.Of(~decided));
  });
}

void TaintProbes::EmitPropagation(Form& form) const {
  const ptx::Instruction& instruction = form.instruction();
  std::vector<TaintRegister> results;
  for (const uint32_t index : RegistersOf(instruction, true)) {
    if (!taints_[index].slot.is_constant) results.push_back(taints_[index]);
  }
  if (results.empty()) return;
  if (form.opcode() == "selp") return EmitSelection(form);
  if (IsOneOf(instruction, {"and", "or"}) && HasAnyOf(instruction, {"pred"}))
    return EmitLogic(form);

  const Rule rule = RuleOf(instruction);
  std::vector<uint32_t> read = RegistersOf(instruction, false);
  read.resize(rule == Rule::kSet ? 0 : std::min<size_t>(read.size(), 4));
  std::array<TaintRegister, 4> in;
  for (size_t i = 0; i < in.size(); ++i)
    in[i] = read.empty() ? none_ : taints_[read[i % read.size()]];
  for (const TaintRegister out : results) {
    form.Emit([=](Warp& warp) {
      Mask any = 0, all = warp.active();
      for (const TaintRegister source : in)
        any |= TaintIn(warp, source).lanes, all &= TaintIn(warp, source).lanes;
      if ((any | TaintIn(warp, out).lanes) == 0) return;
      Taint taint;
      for (const TaintRegister source : in) taint.Add(TaintIn(warp, source).Of(warp.active()));
      if (rule == Rule::kCompute) taint.computed = taint.lanes;
      SetTaint(warp, out, rule == Rule::kPack ? taint.Of(all) : taint);
    });
  }
}

}  // namespace mycudart::cpu::checks
