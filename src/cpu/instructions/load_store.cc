// ld and st. Each half of a warp mostly reads a run of neighbouring values, or one value together.
// Such an access is checked once and moved at once.
#include <atomic>
#include <cstring>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

constexpr unsigned kHalf = kLanes / 2;

[[gnu::always_inline]] inline void ForEachOfHalves(auto visit) {
#pragma GCC unroll 2
  for (unsigned half = 0; half < 2; ++half) {
    MYCUDART_INDEPENDENT_LANES
#pragma GCC unroll 1
    for (size_t i = 0; i < kHalf; ++i) visit(half, i);
  }
}

template <typename T>
using Vector = std::array<T, 32 / sizeof(T)>;

// As on a GPU, no other thread sees half of a vector of up to 16 bytes. Calls `body(copy)`, with a
// function that copies one such vector.
void WithWholeCopy(unsigned bytes, auto body) {
  using Bytes16 [[gnu::vector_size(16)]] = uint64_t;
  const auto with = [&]<typename T>(T) {
    body([=](void* to, const void* from) {
      *static_cast<volatile T*>(to) = *static_cast<const volatile T*>(from);
      if (sizeof(T) == 16 && bytes == 32)
        static_cast<volatile T*>(to)[1] = static_cast<const volatile T*>(from)[1];
    });
  };
  if (bytes >= 16) return with(Bytes16{});
  if (bytes == 8) return with(uint64_t{});
  if (bytes == 4) return with(uint32_t{});
  with(uint16_t{});
}

// Where the lanes of a load or store go. A is the type of the address's register.
template <typename A>
struct Transfer {
  Range FindRangeOf(Warp& warp) const {
    return FindRange(warp, access, A(warp[base][FirstLane(warp.active())] + offset));
  }

  // Where each half's run begins, if all lanes are active, inside, and kStep bytes after the last.
  template <typename T, unsigned kStep>
  bool FindRuns(const Warp& warp, const Range& range, std::array<T*, 2>& runs) const {
    const A* const addresses = warp.Data(base);
    if (addresses[kHalf - 1] - addresses[0] != (kHalf - 1) * kStep) return false;
    if (warp.active() != kAllLanes || range.lane_step != 0) return false;
    const A low = addresses[0], high = addresses[kHalf];
    A differences = 0;
#pragma GCC unroll 1  // Or it would be unrolled before it can be vectorised.
    for (A i = 0; i < kHalf; ++i)
      differences |= (addresses[i] - i * kStep - low) | (addresses[kHalf + i] - i * kStep - high);
    const auto find = [&](A first) {
      return reinterpret_cast<T*>(range.Find(A(first + offset), access, 0, kStep != 0 ? kHalf : 1));
    };
    runs = {find(low), find(high)};
    return differences == 0 && runs[0] != nullptr && runs[1] != nullptr;
  }

  // Whether all lanes are active, aligned and inside.
  bool AreAllInside(const Warp& warp, const Range& range) const {
    constexpr A kSign = ~(~A{0} >> 1);
    if (warp.active() != kAllLanes || range.size < access.bytes) return false;
    const A last = std::min<uint64_t>(range.size - access.bytes, ~kSign);
    A outside = 0, all_bits = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const A address = warp[base][lane] + offset, inside = address - range.begin;
      outside |= inside | (last - inside);
      all_bits |= address;
    }
    return (outside & kSign) == 0 && (all_bits & (access.bytes - 1)) == 0;
  }

  void ForEachLane(Warp& warp, const Range& range, auto move) const {
    const View<A> addresses = warp[base];
    const Transfer self = *this;  // The compiler can tell that no store changes a copy.
    if (AreAllInside(warp, range)) {
      const A shift = offset - range.begin;
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kLanes; ++lane)
        move(lane, range.At(A(addresses[lane] + shift), lane));
      return;
    }
    for (const unsigned lane : LanesIn(warp.active()))
      move(lane, Locate(warp, self.access, A(addresses[lane] + self.offset), lane, range));
  }

  // NOLINTBEGIN(bugprone-signed-char-misuse): ld.s8 extends the sign.
  template <typename T>
  void Load(Warp& warp, Reg<T> reg) const {
    Stored<T>* const out = warp.Result(reg);
    const Range range = FindRangeOf(warp);
    std::array<const T*, 2> runs;
    if (FindRuns<const T, sizeof(T)>(warp, range, runs)) {
      ForEachOfHalves([=](size_t half, size_t i) { out[half * kHalf + i] = runs[half][i]; });
    } else if (FindRuns<const T, 0>(warp, range, runs)) {
      const std::array<Stored<T>, 2> values = {Stored<T>(*runs[0]), Stored<T>(*runs[1])};
      ForEachOfHalves([=](size_t half, size_t i) { out[half * kHalf + i] = values[half]; });
    } else {
      ForEachLane(warp, range,
                  [=](unsigned lane, std::byte* host) { out[lane] = *reinterpret_cast<T*>(host); });
    }
  }

  // NOLINTEND(bugprone-signed-char-misuse)

  template <typename T>
  void Store(Warp& warp, Reg<T> reg) const {
    const View<T> in = warp[reg];
    const Range range = FindRangeOf(warp);
    if (std::array<T*, 2> runs; FindRuns<T, sizeof(T)>(warp, range, runs)) {
      ForEachOfHalves([=](size_t half, size_t i) { runs[half][i] = in[half * kHalf + i]; });
    } else {
      ForEachLane(warp, range,
                  [=](unsigned lane, std::byte* host) { *reinterpret_cast<T*>(host) = in[lane]; });
    }
  }

  // Vectors pass through the warp's scratch, with one lane's after another.
  void MoveVectors(Warp& warp) const {
    const Range range = FindRangeOf(warp);
    WithWholeCopy(access.bytes, [&, writes = access.writes](auto copy) {
      ForEachLane(warp, range,
                  [=, vectors = warp.Scratch<Vector<std::byte>>()](unsigned lane, std::byte* host) {
                    std::byte* const own = vectors[lane].data();
                    copy(writes ? host : own, writes ? own : host);
                  });
    });
  }

  A offset;
  Reg<A> base;
  Access access;
};

// What ld and st have in common.
struct Movement {
  Movement(Form& form, bool writes) : is_ordered(TakeOrdering(form)) {
    const unsigned hints = TakeCacheHints(form);
    const Space space = form.TakeSpace();
    std::tie(type, count) = form.TakeTypeAndCount();
    if (ptx::BitsOf(type) < 8 || ptx::BitsOf(type) > 64) form.Refuse();
    form.ExpectOperands(2 + hints);
    access = form.AccessOf(space, count * ptx::SizeOf(type), writes);
    const std::span<const Operand> parts = form.Parts(form[writes ? 1 : 0], count);
    for (unsigned i = 0; i < count; ++i)
      slots[i] = (writes ? form.Source(parts[i], type) : form.Result(parts[i], type)).slot;
  }

  void WithTransfer(AddressOperand address, auto body) const {
    if (address.base.width == Width::k32)
      return body(
          Transfer<uint32_t>{static_cast<uint32_t>(address.offset), {address.base.slot}, access});
    body(Transfer<uint64_t>{address.offset, {address.base.slot}, access});
  }

  // Calls `body` with an element's register. It is unsigned, unless its sign needs extending.
  template <bool kExtendsSign>
  void WithElement(unsigned index, auto body) const {
    const Slot slot = slots[index];
    if constexpr (kExtendsSign) {
      if (type == Type::kS8) return body(Reg<int8_t>{slot});
      if (type == Type::kS16) return body(Reg<int16_t>{slot});
    }
    if (ptx::SizeOf(type) == 1) return body(Reg<uint8_t>{slot});
    if (ptx::SizeOf(type) == 2) return body(Reg<uint16_t>{slot});
    if (ptx::SizeOf(type) == 4) return body(Reg<uint32_t>{slot});
    body(Reg<uint64_t>{slot});
  }

  void EmitVectors(Form& form, AddressOperand address) const {
    WithTransfer(address, [&](auto transfer) {
      form.emitter().EmitVectorised([=](Warp& warp) { transfer.MoveVectors(warp); });
    });
  }

  bool is_ordered;
  unsigned count;
  Type type;
  Access access;
  std::array<Slot, 8> slots{};
};

// A kernel's parameter is the same for all lanes, and its bounds are known.
bool LoadKernelParameter(Form& form, const Movement& load) {
  if (load.access.space != Space::kParam || form[1].parts.size() != 1) return false;
  const Operand& name = form[1].parts[0];
  const std::optional<Location> parameter = form.scope().Locate(name);
  if (!parameter || parameter->address - kParameterWindow >= kWindowSize) return false;
  if (name.bits > parameter->size || load.access.bytes > parameter->size - name.bits) return false;
  const unsigned size = ptx::SizeOf(load.type);
  for (unsigned i = 0; i < load.count; ++i) {
    const uint64_t offset = parameter->address - kParameterWindow + name.bits + uint64_t{i} * size;
    WithRegister(form, load.type, [&]<typename T>() {
      form.emitter().EmitVectorised([offset, size, is_signed = ptx::IsSigned(load.type),
                                     out = Reg<T>{load.slots[i]}](Warp& warp) {
        const char* const bytes = warp.block().launch().parameters.data() + offset;
        T value = 0;
        if (size == sizeof value) {
          std::memcpy(&value, bytes, sizeof value);
        } else {
          std::memcpy(&value, bytes, size);
          value = Extend(value, 8 * size, is_signed);
        }
        warp.SetAll(out, [=](unsigned) { return value; });
      });
    });
  }
  return true;
}

void Load(Form& form) {
  const Movement load(form, false);
  if (LoadKernelParameter(form, load)) return;
  const AddressOperand address = form.Address(form[1], load.access.space);
  if (load.count == 1) {
    load.WithTransfer(address, [&](auto from) {
      load.WithElement<true>(0, [&](auto out) {
        form.emitter().EmitVectorised([=](Warp& warp) { from.Load(warp, out); });
      });
    });
  } else {
    load.EmitVectors(form, address);
    for (unsigned i = 0; i < load.count; ++i) {
      load.WithElement<true>(i, [&]<typename T>(Reg<T> reg) {
        form.Emit([=](Warp& warp) {
          ForEachActiveLane(
              warp, [=, out = warp.Result(reg), vectors = warp.Scratch<Vector<T>>()](
                        unsigned lane) { out[lane] = static_cast<Stored<T>>(+vectors[lane][i]); });
        });
      });
    }
  }
  if (!load.is_ordered) return;
  form.Emit([](Warp& warp) {
    std::atomic_thread_fence(std::memory_order_acquire);
    warp.NotePoll();
  });
}

void Store(Form& form) {
  const Movement store(form, true);
  if (store.is_ordered)
    form.Emit([](Warp&) { std::atomic_thread_fence(std::memory_order_release); });
  const AddressOperand address = form.Address(form[0], store.access.space);
  if (store.count == 1) {
    return store.WithTransfer(address, [&](auto to) {
      store.WithElement<false>(0, [&](auto in) {
        form.emitter().EmitVectorised([=](Warp& warp) { to.Store(warp, in); });
      });
    });
  }
  for (unsigned i = 0; i < store.count; ++i) {
    store.WithElement<false>(i, [&]<typename T>(Reg<T> reg) {
      form.Emit([=](Warp& warp) {
        ForEachActiveLane(warp, [=, in = warp[reg], vectors = warp.Scratch<Vector<T>>()](
                                    unsigned lane) { vectors[lane][i] = in[lane]; });
      });
    });
  }
  store.EmitVectors(form, address);
}

// These only advise the GPU's caches.
void Advise(Form& form) {
  form.TakeSpace();
  form.TakeAnyOf({"L1", "L2"});
  TakeCacheHints(form);
}

void CreatePolicy(Form& form) {
  form.TakeAnyOf({"fractional", "range", "cvt"});
  Advise(form);
  if (!form.Take("b64")) form.Refuse();
  form.EmitCopy(form.Result(form[0], Type::kB64), form.emitter().Constant(0, Width::k64));
}

constexpr Opcode kLoadsAndStores[] = {{"ld", Load},          {"ldu", Load},
                                      {"st", Store},         {"prefetch", Advise},
                                      {"prefetchu", Advise}, {"applypriority", Advise},
                                      {"discard", Advise},   {"createpolicy", CreatePolicy}};

}  // namespace

Family LoadStoreFamily() { return kLoadsAndStores; }

}  // namespace mycudart::cpu
