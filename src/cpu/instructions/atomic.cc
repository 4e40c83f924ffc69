// atom, red and fences.
#include <atomic>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// The new value, from the old one and the operands.
using Update = uint64_t (*)(uint64_t old, uint64_t b, uint64_t c, Type type);

// For each half of a pair.
template <double (*kOperation)(double, double), bool kFlushes = false>
uint64_t UpdateFloat(uint64_t old, uint64_t b, uint64_t /*c*/, Type type) {
  const Type element = ptx::ElementOf(type);
  const auto read = [&](uint64_t bits) {
    return kFlushes ? FlushToZero(Decode(bits, element), element) : Decode(bits, element);
  };
  const auto one = [&](unsigned shift) {
    const double result = kOperation(read(old >> shift), read(b >> shift));
    return (kFlushes ? EncodeFlushed(result, element) : Encode(result, element)) << shift;
  };
  return ptx::IsPair(type) ? one(16) | one(0) : one(0);
}

double Plus(double a, double b) { return a + b; }

uint64_t AddIntegers(uint64_t old, uint64_t b, uint64_t /*c*/, Type /*type*/) { return old + b; }

bool IsLess(uint64_t a, uint64_t b, Type type) {
  const auto number = [&](uint64_t bits) {
    return NumberOf(Extend(bits, ptx::BitsOf(type), ptx::IsSigned(type)), type);
  };
  return number(a) < number(b);
}

struct Operation {
  Update update;
  Update in_shared_memory = update;
  bool compares = false;
};

Operation TakeOperation(Form& form, Type type) {
  using U = uint64_t;
  if (ptx::IsFloat(type)) {
    form.Take("noftz");
    if (form.Take("min")) return {UpdateFloat<Least>};
    if (form.Take("max")) return {UpdateFloat<Greatest>};
    if (!form.Take("add")) form.Refuse();
    if (type == Type::kF64) return {UpdateFloat<Plus>};
    return {type == Type::kF32 ? UpdateFloat<AddToOdd, true> : UpdateFloat<AddToOdd>,
            UpdateFloat<AddToOdd>};
  }
  static constexpr Update kUpdates[] = {
      AddIntegers,
      [](U old, U b, U, Type) { return old & b; },
      [](U old, U b, U, Type) { return old | b; },
      [](U old, U b, U, Type) { return old ^ b; },
      [](U, U b, U, Type) { return b; },
      [](U old, U b, U, Type) { return old >= b ? 0 : old + 1; },
      [](U old, U b, U, Type) { return old == 0 || old > b ? b : old - 1; },
      [](U old, U b, U, Type t) { return IsLess(b, old, t) ? b : old; },
      [](U old, U b, U, Type t) { return IsLess(old, b, t) ? b : old; }};
  if (form.Take("cas")) {
    const Update swap = [](U old, U b, U c, Type) { return old == b ? c : old; };
    return {swap, swap, true};
  }
  return {
      kUpdates[form.TakeOneOf({"add", "and", "or", "xor", "exch", "inc", "dec", "min", "max"})]};
}

template <typename T>
struct AtomicStep {
  T Apply(T& value, bool is_shared, T b, T c) const {
    // One host thread runs a whole block, so nothing else touches its shared memory.
    if (is_shared) {
      const Update update = operation.in_shared_memory;
      return std::exchange(value, update == AddIntegers ? value + b : update(value, b, c, type));
    }
    const std::atomic_ref word(value);
    if (operation.update == AddIntegers) return word.fetch_add(b);
    T old = word.load();
    while (!word.compare_exchange_weak(old, operation.update(old, b, c, type))) continue;
    return old;
  }

  void operator()(Warp& warp) const {
    const Range range = FindRange(warp, access, address.Get(warp, FirstLane(warp.active())));
    const View<T> b = warp[operands[0]], c = warp[operands[1]];
    Stored<T>* const old = warp.Data(out);
    for (const unsigned lane : LanesIn(warp.active())) {
      const uint64_t where = address.Get(warp, lane);
      const bool is_shared = access.space == Space::kShared || where - kSharedWindow < kWindowSize;
      T& value = *reinterpret_cast<T*>(Locate(warp, access, where, lane, range));
      old[lane] = Apply(value, is_shared, b[lane], c[lane]);
    }
    if (is_read) warp.NotePoll();
  }

  Operation operation;
  Type type;
  Access access;
  AddressOperand address;
  std::array<Reg<T>, 2> operands;
  Reg<T> out;
  bool is_read;
};

void Atomic(Form& form) {
  TakeOrdering(form);
  const unsigned hints = TakeCacheHints(form);
  const Space space = form.TakeSpace();
  const std::optional<unsigned> vector = form.TakeAnyOf({"v2", "v4", "v8"});
  const unsigned count = vector ? 2 << *vector : 1;
  const Type type = form.TakeType();
  const Operation operation = TakeOperation(form, type);
  const size_t first = form.opcode() == "atom" ? 1 : 0;  // Where the address is.
  form.ExpectOperands(first + 2 + operation.compares + hints);
  AddressOperand address = form.Address(form[first], space);
  // Each element of a vector is an atomic of its own.
  for (unsigned i = 0; i < count; ++i, address.offset += ptx::SizeOf(type)) {
    WithBits(form, type, [&]<typename T>() {
      const auto source = [&](size_t index) {
        return Reg<T>{form.Source(form.Parts(form[index], count)[i], type).slot};
      };
      const Operand unused;
      const Operand& result = first == 1 ? form.Parts(form[0], count)[i] : unused;
      const Reg<T> b = source(first + 1);
      form.Emit(AtomicStep<T>{
          operation,
          type,
          form.AccessOf(space, sizeof(T), true),
          address,
          {b, operation.compares ? source(first + 2) : b},
          {form.Result(result, type).slot},
          result.kind == Operand::Kind::kRegister && form.scope().IsRead(result.index)});
    });
  }
}

void Fence(Form& form) {
  TakeOrdering(form);
  form.TakeAnyOf({"gl", "proxy", "mbarrier_init"});
  form.TakeAnyOf({"alias", "async"});
  form.TakeSpace();
  form.Emit([](Warp& warp) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    warp.NotePoll();
  });
}

constexpr Opcode kAtomics[] = {
    {"atom", Atomic}, {"red", Atomic}, {"membar", Fence}, {"fence", Fence}};

}  // namespace

Family AtomicFamily() { return kAtomics; }

}  // namespace mycudart::cpu
