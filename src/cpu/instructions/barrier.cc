// The barriers of a block.
#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// Gives each lane what the threads at the barrier voted.
void EmitTally(Form& form) {
  const unsigned kind = form.TakeOneOf({"popc", "and", "or"});
  form.Emit([=, out = form.Result(form[0], form.TakeType())](Warp& warp) {
    const auto [yes, all] = warp.block().VotesSeenBy(warp);
    const unsigned answer = kind == 0 ? yes : kind == 1 ? yes == all : yes != 0;
    for (const unsigned lane : LanesIn(warp.active())) warp.Set(out, lane, answer);
  });
}

void Barrier(Form& form) {
  enum : uint8_t { kSync, kArrive, kReduce };
  if (form.Take("cluster")) form.Refuse("clusters of blocks");
  if (form.Take("warp") && form.Take("sync"))
    return EmitWarpSync(form, form.Source(form[0], Type::kB32));
  form.Take("cta");
  form.Take("aligned");
  const unsigned kind = form.TakeOneOf({"sync", "arrive", "red"});
  const size_t first = kind == kReduce ? 1 : 0;
  const Reg<uint32_t> number = form.In<uint32_t>(form[first]);
  const Operand zero{.kind = Operand::Kind::kInteger};
  const bool has_count = form.size() == 2 + 2 * first;
  const Reg<uint32_t> threads = form.In<uint32_t>(has_count ? form[first + 1] : zero);
  const Reg<bool> votes = form.In<bool>(kind == kReduce ? form[form.size() - 1] : zero);
  form.Emit([=](Warp& warp, const Op* next) {
    const unsigned lane = FirstLane(warp.active());
    warp.Wait(next);
    warp.block().Arrive(
        warp, {warp[number][lane], warp[threads][lane], kind != kArrive, warp[votes].lanes});
    return Warp::Yield();
  });
  if (kind == kReduce) EmitTally(form);
}

constexpr Opcode kBarriers[] = {{"bar", Barrier}, {"barrier", Barrier}};

}  // namespace

Family BarrierFamily() { return kBarriers; }

}  // namespace mycudart::cpu
