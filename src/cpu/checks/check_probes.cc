#include "cpu/checks/check_probes.h"

#include "cpu/checks/memory_form.h"
#include "cpu/checks/mode.h"
#include "cpu/checks/nan_probes.h"
#include "cpu/checks/taint_probes.h"

namespace mycudart::cpu::checks {
namespace {

Use UseOf(const ptx::Instruction& instruction) {
  if (IsOneOf(instruction, {"atom", "red"}))
    return HasAnyOf(instruction, {"cas", "min", "max"}) ? Use::kRetriedWrite : Use::kStrongWrite;
  // Libraries poll with the cache operators that pass the first cache by.
  const bool is_strong =
      HasAnyOf(instruction, {"volatile", "relaxed", "acquire", "release", "cg", "cv", "wt"});
  if (instruction.opcode == "st") return is_strong ? Use::kStrongWrite : Use::kWrite;
  return is_strong ? Use::kStrongRead : Use::kRead;
}

bool UsesMemoryBarrier(const ptx::Instruction& instruction) {
  return instruction.opcode == "mbarrier" ||
         (instruction.opcode == "cp" && HasAnyOf(instruction, {"mbarrier"}));
}

class CheckProbes : public Probes {
 public:
  CheckProbes(std::string kernel, Scope& scope, Emitter& emitter)
      : kernel_(std::move(kernel)), taints_(scope, emitter) {
    if (Request().mode == WatchRequest::Mode::kChecksAndNans) nans_.emplace(scope, emitter);
  }

  void BeforeGuard(Form& form) override {
    place_ = PlaceOf(LineOf(kernel_, form.scope().module(), form.instruction().position));
    if (form.opcode() == "bra")
      taints_.EmitUse(form, form.instruction().guard, place_, "used for a branch");
  }

  void Before(Form& form) override {
    const ptx::Instruction& instruction = form.instruction();
    acquiring_.reset();
    EmitRelease(form);
    EmitMaskCheck(form);
    if (UsesSharedOrGlobal(instruction)) return EmitAccess(form);
    if (form.opcode() == "shfl") {
      return form.Emit([place = place_, in = taints_.Of(form[1])](Warp& warp) {
        BlockChecker::Of(warp).Offer(warp, TaintIn(warp, in), place);
      });
    }
    taints_.EmitPropagation(form);
    if (nans_) nans_->Before(form, place_);
    if (IsOneOf(instruction, {"bar", "barrier"})) EmitBarrierCheck(form);
    if (IsOneOf(instruction, {"cp", "mbarrier", "wmma", "ldmatrix", "stmatrix"})) {
      form.Emit([place = place_, is_of_barrier = UsesMemoryBarrier(instruction)](Warp& warp) {
        BlockChecker::Of(warp).ExpectTouches(place, is_of_barrier);
      });
    }
  }

  void After(Form& form) override {
    const ptx::Instruction& instruction = form.instruction();
    if (acquiring_)
      form.Emit([probe = *acquiring_](Warp& warp) {
        BlockChecker::Of(warp).FinishAcquiring(warp, probe);
      });
    if (UsesSharedOrGlobal(instruction)) return;
    if (form.opcode() == "shfl") {
      return form.Emit([out = taints_.Of(form.Parts(form[0]).front())](Warp& warp) {
        SetTaint(warp, out, BlockChecker::Of(warp).Received(warp));
      });
    }
    if (nans_) nans_->After(form, place_);
    if (UsesMemoryBarrier(instruction))
      form.Emit([](Warp& warp) { BlockChecker::Of(warp).order().Acquire(warp.index()); });
    // The whole warp has made those accesses.
    if (IsOneOf(instruction, {"wmma", "ldmatrix", "stmatrix"}))
      form.Emit(
          [](Warp& warp) { BlockChecker::Of(warp).order().Meet(warp.index(), kAllLanes, true); });
  }

 private:
  static void EmitRelease(Form& form) {
    const ptx::Instruction& instruction = form.instruction();
    if (!IsOneOf(instruction, {"membar", "fence"}) &&
        !HasAnyOf(instruction, {"release", "acq_rel"}) && !UsesMemoryBarrier(instruction))
      return;
    form.Emit([is_wide = !HasAnyOf(instruction, {"cta"}) && !UsesMemoryBarrier(instruction)](
                  Warp& warp) { BlockChecker::Of(warp).order().Release(warp.index(), is_wide); });
  }

  void EmitMaskCheck(Form& form) const {
    const ptx::Instruction& instruction = form.instruction();
    const bool has_mask = HasAnyOf(instruction, {"sync"}) &&
                          (IsOneOf(instruction, {"shfl", "vote", "match", "redux"}) ||
                           HasAnyOf(instruction, {"warp"}));
    if (!has_mask) return;
    form.Emit([place = place_, mask = form.In<uint32_t>(form[form.size() - 1])](Warp& warp) {
      Mask left_out = 0;
      for (unsigned lane = 0; lane < kLanes; ++lane) left_out |= kLaneBit[lane] & ~warp[mask][lane];
      left_out &= warp.active();
      if (left_out == 0) return;
      const unsigned lane = FirstLane(left_out);
      const Actor actor = BlockChecker::Of(warp).ActorAt(warp, lane, place, "called");
      if (!IsNews("own mask", actor, actor)) return;
      Report({"wrong mask",
              Concat("lane ", lane, " calls a warp intrinsic with the mask ",
                     DescribeAddress(warp[mask][lane]), ", which leaves it out"),
              "Name all the lanes that make the call. __ballot_sync before the branch tells which",
              actor});
    });
  }

  // That is the one of __syncthreads(). The others allow for warps that go different ways.
  void EmitBarrierCheck(Form& form) const {
    const ptx::Instruction& instruction = form.instruction();
    const bool is_aligned = form.opcode() == "bar" || HasAnyOf(instruction, {"aligned"});
    const bool has_count = form.size() != (HasAnyOf(instruction, {"red"}) ? 3 : 1);
    if (!is_aligned || has_count || HasAnyOf(instruction, {"warp"})) return;
    form.Emit([place = place_](Warp& warp) { BlockChecker::Of(warp).CheckBarrier(warp, place); });
  }

  void EmitAccess(Form& form) {
    const ptx::Instruction& instruction = form.instruction();
    const MemoryForm memory(form);
    taints_.EmitUse(form, form[memory.results.empty() ? 0 : 1].parts.front(), place_,
                    "used as an address");
    AccessProbe probe{memory.access, memory.address, place_, UseOf(instruction)};
    probe.count = memory.count;
    probe.is_atomic = IsOneOf(instruction, {"atom", "red"});
    probe.updates = probe.is_atomic && !HasAnyOf(instruction, {"exch"});
    probe.signals = !probe.is_atomic || HasAnyOf(instruction, {"sys"});
    for (unsigned i = 0; i < memory.count; ++i) {
      const ptx::Operand none;
      const ptx::Operand& result = memory.results.empty() ? none : memory.results[i];
      probe.result_taints[i] = taints_.Of(result);
      probe.source_taints[i] = taints_.Of(memory.sources.empty() ? none : memory.sources[i]);
      if (probe.use == Use::kWrite) probe.stored[i] = form.Source(memory.sources[i], memory.type);
      probe.acquires |= IsStrong(probe.use) && result.kind == ptx::Operand::Kind::kRegister &&
                        form.scope().IsRead(result.index);
    }
    form.emitter().EmitVectorised(
        [probe](Warp& warp) { BlockChecker::Of(warp).Check(warp, probe, {warp, probe}); });
    if (probe.acquires) acquiring_ = probe;
  }

  std::string kernel_;
  TaintProbes taints_;
  std::optional<NanProbes> nans_;
  Place place_ = 0;
  std::optional<AccessProbe> acquiring_;
};

}  // namespace

Instrumentation CheckProbesFor(const std::string& kernel) {
  Instrumentation instrumentation;
  instrumentation.parts_shared_arrays = true;
  instrumentation.make_probes = [kernel](Scope& scope, Emitter& emitter) {
    return std::make_unique<CheckProbes>(kernel, scope, emitter);
  };
  return instrumentation;
}

}  // namespace mycudart::cpu::checks
