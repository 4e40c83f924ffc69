#include "cpu/instructions/compile.h"

#include <unordered_map>

#include "cpu/compiler/fusion.h"
#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

const auto& Translators() {
  static const auto& translators = *[] {
    auto* all = new std::unordered_map<std::string_view, Translator>;
    for (const Family family :
         {ArithmeticFamily(), BitFamily(), ComparisonFamily(), ConversionFamily(), MoveFamily(),
          LoadStoreFamily(), AtomicFamily(), ControlFamily(), BarrierFamily(), CollectiveFamily(),
          AsyncFamily(), MatrixFamily(), TextureFamily(), VideoFamily()}) {
      all->insert(family.begin(), family.end());
    }
    return all;
  }();
  return translators;
}

[[noreturn]] void RefuseOpcode(const Form& form) {
  // All the other opcodes of ISA 9.0.
  constexpr std::string_view kLacking[] = {"clusterlaunchcontrol",
                                           "getctarank",
                                           "istypep",
                                           "mapa",
                                           "multimem",
                                           "setmaxnreg",
                                           "sured",
                                           "tcgen05",
                                           "tensormap",
                                           "vmad",
                                           "vshl",
                                           "vshr",
                                           "wgmma"};
  if (form.scope().module().version > 90 || std::ranges::count(kLacking, form.opcode()) != 0)
    form.Refuse();
  form.Fail("is no instruction");
}

void Translate(const ptx::Instruction& instruction, Scope& scope, Emitter& emitter,
               Probes& probes) {
  emitter.set_position(instruction.position);
  Form form(instruction, scope, emitter);
  const auto translator = Translators().find(instruction.opcode);
  if (translator == Translators().end()) RefuseOpcode(form);
  probes.BeforeGuard(form);
  Target after = nullptr;
  if (instruction.IsGuarded()) {
    // The lanes for which the guard is false branch round the instruction, unless it is a branch.
    ptx::Operand guard = instruction.guard;
    const bool is_branch = instruction.opcode == "bra";
    const Mask flip = std::exchange(guard.is_negated, false) == is_branch ? kAllLanes : 0;
    const Target target = is_branch ? form.Label(form[0]) : after = emitter.NewTarget();
    form.Emit([=, predicate = form.In<bool>(guard)](Warp& warp, const Op* next) {
      return warp.Branch(warp[predicate].lanes ^ flip, *target, next);
    });
    if (is_branch) form.Take("uni");
  }
  probes.Before(form);
  if (after != nullptr || !instruction.IsGuarded()) translator->second(form);
  form.Finish();
  probes.After(form);
  if (after != nullptr) emitter.Place(after);
  scope.FinishInstruction(instruction);
}

void EmitBlocks(const Flow& flow, Scope& scope, Emitter& emitter, Probes& probes) {
  const std::vector<Placement> order = LayOut(flow);
  std::vector<Target> loop_ends(flow.blocks.size());
  std::vector<Target> starts(flow.blocks.size());
  for (const auto [index, is_loop_end] : order) {
    (is_loop_end ? loop_ends : starts)[index] =
        is_loop_end ? emitter.NewTarget() : scope.BlockTarget(index);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    const auto [index, is_loop_end] = order[i];
    if (is_loop_end) {
      emitter.Place(loop_ends[index]);
      emitter.Emit([start = starts[index]](Warp& warp, const Op*) { return warp.Repeat(*start); });
      continue;
    }
    emitter.Place(starts[index]);
    if (loop_ends[index] != nullptr) scope.Redirect(index, loop_ends[index]);
    const BasicBlock& block = flow.blocks[index];
    for (const ptx::Instruction& instruction : block.instructions)
      Translate(instruction, scope, emitter, probes);
    if (block.falls_through && (i + 1 == order.size() || order[i + 1].block != index + 1))
      emitter.Emit([next = scope.BlockTarget(index + 1)](Warp&, const Op*) { return *next; });
  }
}

void CompileFunction(const Program& program, const Reach& reach, const Routines& routines,
                     Reach::Function& function, const Instrumentation& instrumentation) {
  const ptx::Function& declared = *function.symbol->function;
  if (declared.needs_cluster) throw Unsupported("clusters of blocks");
  if (declared.takes_registers) throw Unsupported("a function with .reg parameters");
  Flow flow = SplitIntoBlocks(function.body);
  if (function.symbol->module->may_fuse) FuseMultiplyAdd(flow, function.body.registers);
  Emitter emitter(*routines.at(function.symbol));
  Scope scope(program, reach, routines, function, flow, emitter);
  EmitBlocks(flow, scope, emitter, *instrumentation.make_probes(scope, emitter));
  emitter.Finish();
}

// For a function that a pointer might lead to, but likely does not.
void RefuseWhenCalled(Routine& routine, const Unsupported& need) {
  routine.ops.clear();
  routine.positions.clear();
  Emitter(routine).Emit([text = Concat("the CPU device lacks ", need.what())](Warp&) {
    throw Fault(CUDA_ERROR_NOT_SUPPORTED, text);
  });
}

}  // namespace

std::shared_ptr<const CompiledKernel> Compile(const Program& program, const ptx::Symbol& kernel,
                                              const Instrumentation& instrumentation) {
  Reach reach = FindReach(*program.linked(), kernel, instrumentation.parts_shared_arrays);
  auto compiled = std::make_shared<CompiledKernel>();
  compiled->source = program.linked();
  compiled->uses_reserved_shared = reach.uses_reserved_shared;
  compiled->static_shared_bytes = reach.static_shared_bytes;
  compiled->dynamic_shared_start = reach.dynamic_shared_start;
  compiled->shared_arrays = reach.shared_arrays;
  compiled->probe_data = instrumentation.data;
  Routines routines;
  for (const Reach::Function& function : reach.functions) {
    const ptx::Symbol& symbol = *function.symbol;
    Routine& routine = compiled->routines.emplace_back();
    routine.name = symbol.function->name;
    routine.module = symbol.module;
    routines[&symbol] = &routine;
    if (&symbol != &kernel) compiled->by_address[program.AddressOf(symbol)] = &routine;
  }
  for (Reach::Function& function : reach.functions) {
    try {
      CompileFunction(program, reach, routines, function, instrumentation);
    } catch (const Unsupported& need) {
      if (function.is_called_by_name) throw;
      RefuseWhenCalled(*routines[function.symbol], need);
    }
  }
  return compiled;
}

}  // namespace mycudart::cpu
