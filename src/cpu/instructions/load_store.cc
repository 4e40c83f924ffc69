// ld and st. Most warps read runs of neighbouring values, or one value together, in groups of eight
// lanes. Such a group is checked once and moved at once. Any other access goes lane by lane.
#include <atomic>
#include <cstring>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

constexpr unsigned kGroup = 8;
constexpr unsigned kGroups = kLanes / kGroup;

enum Pattern : uint8_t { kNoRuns = 1, kNoRepeats = 2 };

template <typename A>
unsigned FindPattern(const A* addresses, unsigned bytes) {
  using Vector [[gnu::vector_size(32), gnu::aligned(32)]] = A;
  constexpr unsigned kWide = sizeof(Vector) / sizeof(A);
  Vector steps{}, off_runs{}, off_repeats{};
  for (unsigned i = 0; i < kWide; ++i) steps[i] = i;
  for (unsigned lane = 0; lane < kLanes; lane += kWide) {
    const Vector gaps =
        *reinterpret_cast<const Vector*>(addresses + lane) - addresses[lane & -kGroup];
    off_repeats |= gaps;
    off_runs |= gaps ^ ((steps + lane % kGroup) * bytes);
  }
  const auto flags = ((off_runs != 0) & int{kNoRuns}) | ((off_repeats != 0) & int{kNoRepeats});
  unsigned pattern = 0;
  for (unsigned i = 0; i < kWide; ++i) pattern |= flags[i];
  return pattern;
}

// As on a GPU, no other thread sees half of a vector of up to 16 bytes.
void CopyWhole(std::byte* to, const std::byte* from, unsigned bytes) {
  using Bytes16 [[gnu::vector_size(16)]] = uint64_t;
  const auto copy = [&]<typename T>(T) {
    for (unsigned done = 0; done < bytes; done += sizeof(T))
      *reinterpret_cast<volatile T*>(to + done) = *reinterpret_cast<const volatile T*>(from + done);
  };
  if (bytes >= 16) return copy(Bytes16{});
  if (bytes == 8) return copy(uint64_t{});
  if (bytes == 4) return copy(uint32_t{});
  copy(uint16_t{});
}

// A is the type of the address's register, and T that of each element.
template <typename A, typename T>
struct Transfer {
  // Where each group's `count` accesses are, unless any of them is outside the range.
  bool FindGroups(const Range& range, const A* addresses, unsigned count,
                  std::array<std::byte*, kGroups>& groups) const {
    bool are_inside = true;
    for (unsigned group = 0; group < kGroups; ++group) {
      groups[group] = range.Find(A(addresses[group * kGroup] + offset), access, count);
      are_inside &= groups[group] != nullptr;
    }
    return are_inside;
  }

  Range FindRangeOf(const Warp& warp) const {
    return FindRange(warp, access, A(warp.Data(base)[FirstLane(warp.active())] + offset));
  }

  void ForEachLane(Warp& warp, const Range& range, auto move) const {
    const A* addresses = warp.Data(base);
    const Transfer self = *this;  // The compiler can tell that no store changes a copy.
    for (const unsigned lane : LanesIn(warp.active()))
      move(lane, Locate(warp, self.access, A(addresses[lane] + self.offset), lane, range));
  }

  void Load(Warp& warp, Reg<T> reg) const {
    Stored<T>* const out = warp.Data(reg);
    const Range range = FindRangeOf(warp);
    if (warp.active() == kAllLanes) {
      const unsigned pattern = FindPattern(warp.Data(base), sizeof(T));
      std::array<std::byte*, kGroups> groups;
      if ((pattern & kNoRuns) == 0 && FindGroups(range, warp.Data(base), kGroup, groups)) {
        for (unsigned group = 0; group < kGroups; ++group) {
#pragma GCC ivdep
          for (unsigned i = 0; i < kGroup; ++i)
            out[group * kGroup + i] = reinterpret_cast<const T*>(groups[group])[i];
        }
        return;
      }
      if ((pattern & kNoRepeats) == 0 && FindGroups(range, warp.Data(base), 1, groups)) {
        for (unsigned group = 0; group < kGroups; ++group)
          std::fill_n(out + group * kGroup, kGroup,
                      Stored<T>(*reinterpret_cast<T*>(groups[group])));
        return;
      }
    }
    ForEachLane(warp, range,
                [=](unsigned lane, std::byte* host) { out[lane] = *reinterpret_cast<T*>(host); });
  }

  void Store(Warp& warp, Reg<T> reg) const {
    const View<T> in = warp[reg];
    const Range range = FindRangeOf(warp);
    std::array<std::byte*, kGroups> groups;
    if (warp.active() == kAllLanes && (FindPattern(warp.Data(base), sizeof(T)) & kNoRuns) == 0 &&
        FindGroups(range, warp.Data(base), kGroup, groups)) {
      for (unsigned group = 0; group < kGroups; ++group) {
#pragma GCC ivdep
        for (unsigned i = 0; i < kGroup; ++i)
          reinterpret_cast<T*>(groups[group])[i] = in[group * kGroup + i];
      }
      return;
    }
    ForEachLane(warp, range,
                [=](unsigned lane, std::byte* host) { *reinterpret_cast<T*>(host) = in[lane]; });
  }

  void LoadVector(Warp& warp, const std::array<Slot, 8>& slots) const {
    const unsigned count = access.bytes / sizeof(T);
    const Range range = FindRangeOf(warp);
    const auto spread = [&](const std::byte* host, unsigned lane, auto lanes) {
      alignas(32) T elements[32 / sizeof(T)];
      CopyWhole(reinterpret_cast<std::byte*>(elements), host, access.bytes);
      for (unsigned i = 0; i < count; ++i)
        std::fill_n(warp.Data(Reg<T>{slots[i]}) + lane, lanes(), Stored<T>(elements[i]));
    };
    std::array<std::byte*, kGroups> groups;
    if (warp.active() == kAllLanes && (FindPattern(warp.Data(base), 0) & kNoRepeats) == 0 &&
        FindGroups(range, warp.Data(base), 1, groups)) {
      for (unsigned group = 0; group < kGroups; ++group)
        spread(groups[group], group * kGroup, [] { return kGroup; });
      return;
    }
    ForEachLane(warp, range,
                [&](unsigned lane, std::byte* host) { spread(host, lane, [] { return 1; }); });
  }

  void StoreVector(Warp& warp, const std::array<Slot, 8>& slots) const {
    ForEachLane(warp, FindRangeOf(warp), [&](unsigned lane, std::byte* host) {
      alignas(32) T elements[32 / sizeof(T)] = {};
      for (unsigned i = 0; i < access.bytes / sizeof(T); ++i)
        elements[i] = warp[Reg<T>{slots[i]}][lane];
      CopyWhole(host, reinterpret_cast<std::byte*>(elements), access.bytes);
    });
  }

  uint64_t offset;
  Reg<A> base;
  Access access;
};

// What ld and st have in common.
struct Movement {
  Movement(Form& form, bool writes) : is_ordered(TakeOrdering(form)) {
    const unsigned hints = TakeCacheHints(form);
    const Space space = form.TakeSpace();
    const std::optional<unsigned> vector = form.TakeAnyOf({"v2", "v4", "v8"});
    count = vector ? 2 << *vector : 1;
    type = form.TakeType();
    if (type == Type::kB128 && !vector) type = Type::kB64, count = 2;
    if (ptx::BitsOf(type) < 8 || ptx::BitsOf(type) > 64) form.Refuse();
    form.ExpectOperands(2 + hints);
    access = form.AccessOf(space, count * ptx::SizeOf(type), writes);
    const std::span<const Operand> parts = form.Parts(form[writes ? 1 : 0], count);
    for (unsigned i = 0; i < count; ++i)
      slots[i] = (writes ? form.Source(parts[i], type) : form.Result(parts[i], type)).slot;
  }

  // Calls `body` with the Transfer for unsigned elements, or for signed ones that need extending.
  template <bool kExtendsSign>
  void WithTransfer(AddressOperand address, auto body) const {
    const auto with = [&]<typename T>(T) {
      if (address.base.width == Width::k32)
        return body(Transfer<uint32_t, T>{address.offset, {address.base.slot}, access});
      body(Transfer<uint64_t, T>{address.offset, {address.base.slot}, access});
    };
    if constexpr (kExtendsSign) {
      if (type == Type::kS8) return with(int8_t{});
      if (type == Type::kS16) return with(int16_t{});
    }
    if (ptx::SizeOf(type) == 1) return with(uint8_t{});
    if (ptx::SizeOf(type) == 2) return with(uint16_t{});
    if (ptx::SizeOf(type) == 4) return with(uint32_t{});
    with(uint64_t{});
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
  load.WithTransfer<true>(
      form.Address(form[1], load.access.space), [&]<typename A, typename T>(Transfer<A, T> from) {
        if (load.count > 1) {
          return form.emitter().EmitVectorised(
              [from, slots = load.slots](Warp& warp) { from.LoadVector(warp, slots); });
        }
        form.emitter().EmitVectorised(
            [from, out = Reg<T>{load.slots[0]}](Warp& warp) { from.Load(warp, out); });
      });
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
  store.WithTransfer<false>(
      form.Address(form[0], store.access.space), [&]<typename A, typename T>(Transfer<A, T> to) {
        if (store.count > 1)
          return form.Emit([to, slots = store.slots](Warp& warp) { to.StoreVector(warp, slots); });
        form.emitter().EmitVectorised(
            [to, in = Reg<T>{store.slots[0]}](Warp& warp) { to.Store(warp, in); });
      });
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
