// cp.async and mbarrier. A copy is complete by the time its instruction is.
#include <algorithm>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// The 64 bits of an mbarrier are opaque to the program, save for the phase in the highest, which
// the toolkit's own barrier reads. Counts have up to 20 bits.
struct MemoryBarrier {
  void Settle() {
    if (pending != 0 || bytes != 0) return;
    phase ^= 1;
    pending = expected;
  }

  uint64_t expected : 21;
  uint64_t pending : 21;
  uint64_t bytes : 21;  // Of transfers that it also waits for.
  uint64_t phase : 1;
};
static_assert(sizeof(MemoryBarrier) == 8);

// Runs `change(barrier, operand)` for each lane, and gives the first operand its result if the
// address is the second.
void EmitOnBarrier(Form& form, Type result, Type operand, uint64_t absent, auto change) {
  const Space space = form.TakeSpace();
  TakeOrdering(form);
  form.Take("b64");
  const size_t first = form[0].kind == Operand::Kind::kAddress ? 0 : 1;
  const AddressOperand address = form.Address(form[first], space);
  const Value in = first + 1 < form.size() ? form.Source(form[first + 1], operand)
                                           : form.emitter().Constant(absent, WidthOf(operand));
  const Value out = form.Result(first == 1 ? form[0] : Operand(), result);
  form.Emit([=, access = form.AccessOf(space, 8, true)](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) {
      std::byte* host = Locate(warp, access, address.Get(warp, lane), lane);
      Touch(warp, lane, access, address.Get(warp, lane), access.bytes);
      warp.Set(out, lane, change(*reinterpret_cast<MemoryBarrier*>(host), warp.Get(in, lane)));
    }
    if (result == Type::kPred) warp.NotePoll();
  });
}

void Arrive(Form& form, bool drops) {
  const bool expects_bytes = form.Take("expect_tx");
  form.Take("noComplete");
  EmitOnBarrier(form, Type::kB64, Type::kU32, 1, [=](MemoryBarrier& barrier, uint64_t operand) {
    const auto before = std::bit_cast<uint64_t>(barrier);
    const uint64_t count = expects_bytes ? 1 : operand;
    if (expects_bytes) barrier.bytes += operand;
    if (drops) barrier.expected -= count;
    barrier.pending -= count;
    barrier.Settle();
    return before;
  });
}

void UseMemoryBarrier(Form& form) {
  const auto update = [&](auto change) {
    EmitOnBarrier(form, Type::kB64, Type::kU32, 0, [=](MemoryBarrier& barrier, uint64_t operand) {
      change(barrier, operand);
      return 0;
    });
  };
  if (form.Take("init") || form.Take("inval"))
    return update([](MemoryBarrier& barrier, uint64_t count) { barrier = {count, count, 0, 0}; });
  if (const auto drops = form.TakeAnyOf({"arrive", "arrive_drop"}))
    return Arrive(form, *drops == 1);
  if (const auto completes = form.TakeAnyOf({"expect_tx", "complete_tx"})) {
    return update([sign = *completes == 1 ? -1 : 1](MemoryBarrier& barrier, uint64_t bytes) {
      barrier.bytes += sign * bytes;
      barrier.Settle();
    });
  }
  if (form.Take("pending_count")) {
    return form.ComputeEach(Type::kU32, {form.TakeType()}, [](const Arguments& x) -> uint64_t {
      return std::bit_cast<MemoryBarrier>(x[0]).pending;
    });
  }
  form.TakeOneOf({"test_wait", "try_wait"});
  const bool has_parity = form.Take("parity");
  EmitOnBarrier(form, Type::kPred, has_parity ? Type::kU32 : Type::kB64, 0,
                [=](MemoryBarrier& barrier, uint64_t operand) {
                  return barrier.phase != (has_parity ? operand & 1 : operand >> 63);
                });
}

void CopyToShared(Form& form) {
  const unsigned hints = TakeCacheHints(form);
  if (form.TakeSpace() != Space::kShared || form.TakeSpace() != Space::kGlobal) form.Refuse();
  const uint64_t size = form.Immediate(2);
  if (size != 4 && size != 8 && size != 16) form.Fail("can copy 4, 8 or 16 bytes");
  const AddressOperand to = form.Address(form[0], Space::kShared);
  const AddressOperand from = form.Address(form[1], Space::kGlobal);
  // How many bytes to read, or whether to read none. The rest are zeros.
  const Operand& limit = form[form.size() > 3 + hints ? 3 : 2];
  const bool is_switch = limit.kind == Operand::Kind::kRegister &&
                         form.scope().Register(limit.index).width == Width::kPredicate;
  const Value amount = form.Source(limit, is_switch ? Type::kPred : Type::kU32);
  const Access write = form.AccessOf(Space::kShared, size, true);
  const Access read = form.AccessOf(Space::kGlobal, size, false);
  form.Emit([=](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) {
      const uint64_t given = warp.Get(amount, lane);
      const uint64_t bytes = is_switch ? (given != 0 ? 0 : size) : std::min(given, size);
      std::byte* const out = Locate(warp, write, to.Get(warp, lane), lane);
      const uint64_t source = from.Get(warp, lane);
      Touch(warp, lane, read, source, bytes);
      Touch(warp, lane, write, to.Get(warp, lane), size);
      if (bytes == size) {
        std::copy_n(Locate(warp, read, source, lane), size, out);
        continue;
      }
      for (uint64_t i = 0; i < size; ++i)
        out[i] = i < bytes ? *Locate(warp, {Space::kGlobal}, source + i, lane) : std::byte{0};
    }
  });
}

void CopyAsync(Form& form) {
  if (form.Take("bulk")) form.Refuse("the tensor memory accelerator (cp.async.bulk)");
  if (!form.Take("async")) form.Refuse();
  if (form.TakeAnyOf({"commit_group", "wait_group", "wait_all"})) return;
  if (!form.Take("mbarrier") || !form.Take("arrive")) return CopyToShared(form);
  // Without .noinc, it first adds the arrival that it then makes.
  const uint64_t arrivals = form.Take("noinc");
  EmitOnBarrier(form, Type::kB64, Type::kU32, 0, [=](MemoryBarrier& barrier, uint64_t) {
    barrier.pending -= arrivals;
    barrier.Settle();
    return 0;
  });
}

constexpr Opcode kAsync[] = {{"cp", CopyAsync}, {"mbarrier", UseMemoryBarrier}};

}  // namespace

Family AsyncFamily() { return kAsync; }

}  // namespace mycudart::cpu
