#include "cpu/checks/nan_probes.h"

#include <array>
#include <atomic>

#include "cpu/checks/block_checker.h"
#include "cpu/checks/memory_form.h"

namespace mycudart::cpu::checks {
namespace {

Mask FiniteLanes(const Warp& warp, Value value, ptx::Type type) {
  const ptx::Type element = ptx::ElementOf(type);
  const uint64_t exponent = element == ptx::Type::kF64   ? 0x7FFULL << 52
                            : element == ptx::Type::kF32 ? 0x7F800000
                            : element == ptx::Type::kF16 ? 0x7C00
                                                         : 0x7F80;
  const uint64_t second = ptx::IsPair(type) ? exponent << 16 : exponent;
  Mask lanes = 0;
  warp.WithView(value, [&](auto bits) {
    for (unsigned lane = 0; lane < kLanes; ++lane)
      lanes |= Mask{(bits[lane] & exponent) != exponent && (bits[lane] & second) != second} << lane;
  });
  return lanes;
}

// Its result's and its sources' types, if it can overflow or have no result.
std::optional<std::pair<ptx::Type, ptx::Type>> FloatTypesOf(const ptx::Instruction& instruction) {
  using enum ptx::Type;
  if (!IsOneOf(instruction, {"add", "sub", "mul", "div", "fma", "mad", "rcp", "sqrt", "rsqrt",
                             "ex2", "lg2", "cvt"}))
    return std::nullopt;
  std::vector<ptx::Type> types;
  for (const std::string_view modifier : instruction.modifiers) {
    const std::optional<ptx::Type> type = ptx::ParseType(modifier);
    if (type &&
        std::ranges::count(std::array{kF16, kBf16, kF32, kF64, kF16x2, kBf16x2}, *type) == 0)
      return std::nullopt;
    if (type) types.push_back(*type);
  }
  if (types.empty()) return std::nullopt;
  return std::pair(types.front(), types.back());
}

bool IsInfinity(const ptx::Operand& operand) {
  return (operand.kind == ptx::Operand::Kind::kFloat32 && operand.bits == 0x7F800000) ||
         (operand.kind == ptx::Operand::Kind::kFloat64 && operand.bits == 0x7FFULL << 52);
}

void ReportFirst(const Warp& warp, Mask lanes, Place place) {
  static constinit std::atomic<bool> is_reported{false};
  if ((lanes & warp.active()) == 0 || is_reported.load() || is_reported.exchange(true)) return;
  Report(
      {"nan", "this is the first NaN or infinity that was made of finite inputs",
       "Look for a division by zero, the root or logarithm of too small a number, or an overflow",
       BlockChecker::Of(warp).ActorAt(warp, FirstLane(lanes & warp.active()), place, "made")});
}

}  // namespace

NanProbes::NanProbes(Scope& scope, Emitter& emitter)
    : finite_inputs_{emitter.NewRegister(Width::kPredicate).slot} {
  std::vector<bool> is_computed(scope.uses().size());
  for (const BasicBlock& block : scope.flow().blocks) {
    for (const ptx::Instruction& instruction : block.instructions) {
      if (FloatTypesOf(instruction) && !instruction.IsGuarded())
        ForEachRegister(instruction, [&](uint32_t index, bool is_written) {
          if (is_written) is_computed[index] = true;
        });
      if (instruction.opcode == "mov" && instruction.operands.size() == 2 &&
          IsInfinity(instruction.operands[1]))
        infinities_.insert(instruction.operands[0].index);
      if (instruction.opcode != "selp") continue;
      ForEachRegister(instruction, [&](uint32_t index, bool is_written) {
        const RegisterUse& use = scope.uses()[index];
        if (!is_written && is_computed[index] && use.reads == 1 && use.writes == 1)
          held_back_[index] = {emitter.NewRegister(Width::kPredicate).slot};
      });
    }
  }
}

void NanProbes::Before(Form& form, Place place) {
  result_type_.reset();
  for (size_t i = 1; form.opcode() == "selp" && i <= 2; ++i) {
    if (form[i].kind != ptx::Operand::Kind::kRegister || !held_back_.contains(form[i].index))
      continue;
    form.Emit([place, made = held_back_[form[i].index], choice = form.In<bool>(form[3]),
               flip = i == 1 ? 0 : kAllLanes](Warp& warp) {
      ReportFirst(warp, warp[made].lanes & (warp[choice].lanes ^ flip), place);
    });
  }
  if (form.opcode() == "selp" && form[2].kind == ptx::Operand::Kind::kRegister &&
      logarithms_.contains(form[2].index))
    form.Emit([place, is_zero = form.In<bool>(form[3])](Warp& warp) {
      ReportFirst(warp, warp[is_zero].lanes, place);
    });
  const auto types = FloatTypesOf(form.instruction());
  if (!types || form[0].kind != ptx::Operand::Kind::kRegister) return;
  result_type_ = types->first;
  // The toolkit's logarithms make their NaN as x * infinity + infinity, and then select minus
  // infinity in its place if x is zero.
  const bool is_of_logarithm = form.opcode() == "fma" &&
                               form[2].kind == ptx::Operand::Kind::kRegister &&
                               form[3].kind == form[2].kind && form[3].index == form[2].index &&
                               infinities_.contains(form[2].index);
  if (is_of_logarithm) logarithms_.insert(form[0].index);
  std::vector<Value> inputs;
  for (size_t i = 1; i < (is_of_logarithm ? 2 : form.size()); ++i)
    inputs.push_back(form.Source(form[i], types->second));
  form.Emit([inputs, type = types->second, out = finite_inputs_](Warp& warp) {
    Mask lanes = kAllLanes;
    for (const Value input : inputs) lanes &= FiniteLanes(warp, input, type);
    warp.SetLanes(out, lanes);
  });
}

void NanProbes::After(Form& form, Place place) {
  if (!result_type_) return;
  const auto held = held_back_.find(form[0].index);
  form.Emit(
      [place, type = *result_type_, result = form.scope().Register(form[0].index),
       inputs = finite_inputs_,
       made = held != held_back_.end() ? std::optional(held->second) : std::nullopt](Warp& warp) {
        const Mask lanes = warp[inputs].lanes & ~FiniteLanes(warp, result, type);
        made ? warp.SetLanes(*made, lanes) : ReportFirst(warp, lanes, place);
      });
}

}  // namespace mycudart::cpu::checks
