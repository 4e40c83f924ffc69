// The part of BlockChecker that checks accesses. Most take the quick path, which leaves the lanes
// that it is unsure of to the full one.
#include <algorithm>
#include <cstring>

#include "cpu/checks/allocations.h"
#include "cpu/checks/block_checker.h"
#include "cpu/checks/memory_form.h"
#include "cpu/checks/transfers.h"
#include "symbols/demangle.h"

namespace mycudart::cpu::checks {
namespace {

uint16_t HashOfStored(const Warp& warp, const AccessProbe& probe, unsigned lane) {
  uint64_t hash = 0;
  for (unsigned i = 0; i < probe.count; ++i)
    hash = (hash + warp.Get(probe.stored[i], lane) + 1) * 0x9E3779B97F4A7C15;
  return std::max<uint16_t>(hash >> 48, 1);
}

// The elements of an access that lie in its word with that number.
std::pair<unsigned, unsigned> ElementsIn(const AccessProbe& probe, unsigned word) {
  const unsigned size = probe.access.bytes / probe.count;
  return {word * 4 / size, std::min((word * 4 + 3) / size + 1, probe.count)};
}

}  // namespace

// The instruction itself refuses what is out of reach.
[[gnu::always_inline]] inline BlockChecker::Spot BlockChecker::Find(const Access& access,
                                                                    uint64_t address,
                                                                    unsigned bytes) const {
  if (IsSharedAddress(access, address)) {
    const uint64_t offset = static_cast<uint32_t>(address);
    if (offset < kReservedSharedBytes || offset + bytes > block_.shared().size()) return {};
    return {&shared_cells_, nullptr, offset, &block_.shared()[offset]};
  }
  const Region* region = block_.regions().Find(access.site, address);
  if (region == nullptr || region->shadow == nullptr || !region->Holds(address, bytes)) return {};
  const Shadow& shadow = *region->shadow;
  return {&shadow.cells, &shadow, shadow.OffsetOf(region->At(address)), region->At(address)};
}

Whereabouts BlockChecker::Describe(const Spot& spot, uint64_t offset) const {
  if (spot.shadow != nullptr) return spot.shadow->Describe(offset / 4);
  const CompiledKernel& kernel = *block_.launch().kernel;
  std::vector<SharedArray> arrays = kernel.shared_arrays;
  if (const uint32_t size = block_.launch().dynamic_shared_bytes)
    arrays.push_back({"", kernel.dynamic_shared_start, size});
  const auto distance = [=](const SharedArray& array) {
    const int64_t into = static_cast<int64_t>(offset) - array.start;
    return std::max<int64_t>({-into, into - array.size + 1, 0});
  };
  const SharedArray& array = *std::ranges::min_element(arrays, {}, distance);
  const std::string name = Demangle(std::string(array.name));
  return {OffsetText(static_cast<int64_t>(offset) - array.start,
                     name.empty() ? "the dynamic shared memory"
                                  : "the shared array " + name.substr(name.rfind(':') + 1),
                     array.size)};
}

void BlockChecker::ReportOverrun(const Spot& spot, unsigned size, Stamp stamp) const {
  const Actor actor = ActorOf(stamp);
  if (!IsNews("out of bounds", actor, actor)) return;
  Report({"out of bounds",
          Concat("a ", Writes(stamp.use()) ? "write" : "read", " of ", Count(size, "byte", "bytes"),
                 " is outside its shared array"),
          "Check the index against the array's size, and the block's size against both",
          actor,
          {},
          Describe(spot, spot.offset)});
}

// Calls `visit(state, word, bytes)` for each.
template <Use kUse>
[[gnu::always_inline]] inline void BlockChecker::CheckWords(const Spot& spot, unsigned size,
                                                            Stamp stamp, unsigned thread,
                                                            uint16_t value, CellLock& lock,
                                                            const auto& visit) {
  const auto check = [&](const auto& precedes) __attribute__((always_inline)) {
    ForEachWord(spot.offset, size,
                [&](uint64_t word, unsigned bytes) __attribute__((always_inline)) {
                  if (spot.shadow != nullptr) lock.Cover(spot.cells->write(word));
                  const Stamp now = stamp.For(thread, bytes).As(kUse);
                  const Stamp rival = kUse == Use::kWrite
                                          ? spot.cells->NoteWrite(word, now, value, precedes)
                                          : spot.cells->NoteUse(word, now, precedes);
                  if (rival) [[unlikely]]
                    ReportRace(now, rival, [this, spot, word] { return Describe(spot, 4 * word); });
                  visit(spot.cells->write(word).state, word, bytes);
                });
  };
  if (spot.shadow != nullptr) return check([&](Stamp old) { return order_.Precedes(old, thread); });
  if (is_in_array_[spot.offset + size - 1] == 0) [[unlikely]]
    return ReportOverrun(spot, size, stamp.For(thread, 0));
  check([&](Stamp old) { return order_.PrecedesInBlock(old, thread); });
}

Taint BlockChecker::ReadState(const Warp& warp, unsigned lane, const Spot& spot, uint64_t word,
                              State state, Place place) const {
  if (state != kNeverWritten) return TaintOf(state, lane);
  if (spot.shadow != nullptr && !spot.shadow->traits.starts_unset) return {};
  const Origin origin = OriginOf(Lack::kWrite, ActorAt(warp, lane, place, "read"),
                                 spot.shadow != nullptr ? spot.shadow->made_at : 0,
                                 [&] { return Describe(spot, 4 * word); });
  return origin != 0 ? Taint{kLaneBit[lane], 0, origin} : Taint();
}

template <Use kUse>
void BlockChecker::CheckLanes(Warp& warp, const AccessProbe& probe, const LaneAddresses& addresses,
                              Mask lanes) {
  const unsigned size = probe.access.bytes;
  const Stamp stamp(order_.first_thread(), probe.place, kUse, order_.time());
  Taints stored{};
  Mask stores_unset = 0;
  for (unsigned i = 0; Writes(kUse) && i < probe.count; ++i) {
    stored[i] = TaintIn(warp, probe.source_taints[i]);
    stores_unset |= stored[i].lanes;
  }
  Taints loaded{};  // By word.
  Mask loads_unset = 0;

  const auto load = [&](unsigned lane, const Spot& spot, uint64_t word, State state) {
    const Taint taint = ReadState(warp, lane, spot, word, state, probe.place);
    loaded[(word - spot.offset / 4) % 8].Add(taint);
    loads_unset |= taint.lanes;
    return taint;
  };
  const auto store = [&](unsigned lane, const Spot& spot, uint64_t word, unsigned bytes,
                         State old) {
    const auto [first, end] = ElementsIn(probe, word - spot.offset / 4);
    const Taint before = probe.is_atomic && old != kSet ? load(lane, spot, word, old) : Taint();
    Taint taint = probe.updates ? before : Taint();
    if (std::all_of(&stored[0] + first, &stored[0] + end,
                    [=](const Taint& t) { return t.Of(kLaneBit[lane]).lanes != 0; }))
      taint.Add(stored[first].Of(kLaneBit[lane]));
    if (taint.lanes == 0 || taint.origin == 0 || (bytes != 15 && old == kSet)) return kSet;
    const State state = taint.StateOf(lane) | (probe.updates ? 1 : 0);
    if (spot.shadow == nullptr || !spot.shadow->traits.is_visible) return state;
    if (IsComputed(state))
      ReportUnset(taint.origin, ActorAt(warp, lane, probe.place, "stored for the host"));
    return kSet;
  };

  CellLock lock;
  const auto check = [&](Mask some) {
    for (const unsigned lane : LanesIn(some)) {
      const Spot spot = Find(probe.access, addresses.all[lane], size);
      if (spot.cells == nullptr) continue;
      const uint16_t value = kUse == Use::kWrite ? HashOfStored(warp, probe, lane) : 0;
      CheckWords<kUse>(
          spot, size, stamp, warp.index() * kLanes + lane, value, lock,
          [&](State& state, uint64_t word, unsigned bytes) __attribute__((always_inline)) {
            if constexpr (!Writes(kUse)) {
              if (state != kSet && (spot.shadow == nullptr || !spot.shadow->traits.is_visible))
                  [[unlikely]]
                load(lane, spot, word, state);
            } else {
              const bool is_plain =
                  (stores_unset & kLaneBit[lane]) == 0 && (!probe.is_atomic || state == kSet);
              state = is_plain ? kSet : store(lane, spot, word, bytes, state);
            }
          });
      if (IsStrong(kUse) && probe.signals && spot.shadow != nullptr &&
          spot.shadow->traits.is_visible)
        NoteHiddenOrder();
    }
  };
  for (bool are_inner = false; lanes != 0; are_inner = true) {
    check(lanes);
    lanes = !are_inner && loads_unset != 0 ? addresses.inner : 0;
  }

  if (Writes(kUse) && !probe.is_atomic) return;
  for (unsigned i = 0; i < probe.count; ++i) {
    const unsigned element = size / probe.count;
    // One of eight bytes is unset if both its words are.
    const Taint taint = loads_unset != 0
                            ? loaded[i * element / 4].Of(loaded[((i + 1) * element - 1) / 4].lanes)
                            : Taint();
    SetTaint(warp, probe.result_taints[i], taint);
  }
}

// `start` is that of the memory which has `size` bytes at `address`.
template <Use kUse, bool kIsShared>
Mask BlockChecker::CheckQuicklyIn(const Spot& start, uint64_t address, uint64_t size,
                                  const Warp& warp, const AccessProbe& probe,
                                  const LaneAddresses& addresses, Mask lanes) {
  const BlockOrder::Outline order = order_.outline();
  const Cells cells = *start.cells;
  const uint8_t* const is_in_array = is_in_array_.data();
  const unsigned bytes = probe.access.bytes;
  const bool starts_set = !kIsShared && !start.shadow->traits.starts_unset;
  const Stamp stamp =
      Stamp(order.first_thread + uint64_t{warp.index()} * kLanes, probe.place, kUse, order_.time())
          .For(0, 15);
  CellLock lock;
  Mask left = 0;
  for (const unsigned lane : LanesIn(lanes)) {
    const uint64_t offset = addresses.all[lane] - address;
    const Stamp now = stamp.For(lane, 0);
    const auto precedes = [&](Stamp old) { return order.Precedes<kIsShared>(old, now.thread()); };
    bool is_done = offset <= size - bytes && offset % 4 == 0 &&
                   (!kIsShared || is_in_array[offset + bytes - 1] != 0);
    for (uint64_t word = offset / 4; is_done && word < (offset + bytes) / 4; ++word) {
      if (!kIsShared) lock.Cover(cells.write(word));
      if constexpr (kUse != Use::kWrite) {
        const State state = cells.write(word).state;
        is_done = (state == kSet || (starts_set && state == kNeverWritten)) &&
                  cells.TryUse(word, now, kUse, precedes);
      } else {
        is_done = cells.TryWrite(word, now, HashOfStored(warp, probe, lane), precedes);
      }
    }
    if (!is_done) left |= kLaneBit[lane];
  }
  return left;
}

template <Use kUse>
Mask BlockChecker::CheckQuickly(const Warp& warp, const AccessProbe& probe,
                                const LaneAddresses& addresses, Mask lanes) {
  if (probe.access.bytes < 4) return lanes;
  for (unsigned i = 0; Writes(kUse) && i < probe.count; ++i) {
    if (TaintIn(warp, probe.source_taints[i]).lanes != 0) return lanes;
  }
  const uint64_t first = addresses.all[FirstLane(lanes)];
  const Spot spot = Find(probe.access, first, probe.access.bytes);
  if (spot.cells == nullptr) return lanes;
  if (spot.shadow == nullptr)
    return CheckQuicklyIn<kUse, true>(spot, first - spot.offset, is_in_array_.size(), warp, probe,
                                      addresses, lanes);
  if (spot.shadow->OffsetOf(spot.shadow->host) != 0) return lanes;
  return CheckQuicklyIn<kUse, false>(spot, first - spot.offset, spot.shadow->size, warp, probe,
                                     addresses, lanes);
}

template <Use kUse>
void BlockChecker::CheckAs(Warp& warp, const AccessProbe& probe, const LaneAddresses& addresses) {
  Mask lanes = warp.active() & ~addresses.inner;
  if (!IsStrong(kUse) || !probe.signals) lanes = CheckQuickly<kUse>(warp, probe, addresses, lanes);
  if (lanes != 0) return CheckLanes<kUse>(warp, probe, addresses, lanes);
  for (unsigned i = 0; i < probe.count; ++i) SetTaint(warp, probe.result_taints[i], {});
}

void BlockChecker::Check(Warp& warp, const AccessProbe& probe, const LaneAddresses& addresses) {
  using enum Use;
  if (probe.acquires) {
    order_.Acquire(warp.index());  // What it reads is before this very access, too.
    polled_ = addresses.all;
  } else {
    NoteProgress();
  }
  if (probe.use == kRead) return CheckAs<kRead>(warp, probe, addresses);
  if (probe.use == kWrite) return CheckAs<kWrite>(warp, probe, addresses);
  if (probe.use == kStrongRead) return CheckAs<kStrongRead>(warp, probe, addresses);
  if (probe.use == kStrongWrite) CheckAs<kStrongWrite>(warp, probe, addresses);
  if (probe.use == kRetriedWrite) CheckAs<kRetriedWrite>(warp, probe, addresses);
  if (probe.acquires) polled_sum_ = SumOfPolled(warp, probe);
}

uint64_t BlockChecker::SumOfPolled(const Warp& warp, const AccessProbe& probe) const {
  uint64_t sum = 0;
  for (const unsigned lane : LanesIn(warp.active())) {
    const Spot spot = Find(probe.access, polled_[lane], probe.access.bytes);
    uint64_t value = 0;
    if (spot.host != nullptr)
      std::memcpy(&value, spot.host, std::min<size_t>(probe.access.bytes, sizeof value));
    sum += value;
  }
  return sum;
}

// The write that it has just read may have been made since Check.
void BlockChecker::FinishAcquiring(Warp& warp, const AccessProbe& probe) {
  if (probe.is_atomic && SumOfPolled(warp, probe) != polled_sum_) NoteProgress();
  CellLock lock;
  for (const unsigned lane : LanesIn(warp.active())) {
    const Spot spot = Find(probe.access, polled_[lane], probe.access.bytes);
    if (spot.cells == nullptr) NoteProgress();  // Nothing is known of that memory.
    if (spot.shadow == nullptr) continue;
    if (spot.shadow->traits.is_visible && probe.signals) NoteProgress(), NoteHiddenOrder();
    lock.Cover(spot.cells->write(spot.offset / 4));
    for (const Stamp old : spot.cells->stamps(spot.offset / 4)) {
      const bool is_signal = Writes(old.use()) && (IsStrong(old.use()) || !probe.is_atomic);
      if (is_signal && order_.IsOfUnorderedJob(old)) NoteHiddenOrder();
    }
  }
  if (++polls_ % 4096 == 0) WatchForDeadlock();
}

void BlockChecker::Touch(Warp& warp, unsigned lane, const Access& access, uint64_t address,
                         unsigned bytes) {
  const auto [place, is_of_barrier] = touching_;
  const Spot spot = bytes != 0 ? Find(access, address, bytes) : Spot();
  if (spot.cells == nullptr) return;
  CellLock lock;
  if (is_of_barrier) {
    return ForEachWord(spot.offset, bytes, [&](uint64_t word, unsigned) {
      lock.Cover(spot.cells->write(word));
      spot.cells->write(word).state = kSet;
    });
  }
  NoteProgress();
  const unsigned thread = warp.index() * kLanes + lane;
  const Stamp stamp(order_.first_thread(), place, access.writes ? Use::kWrite : Use::kRead,
                    order_.time());
  if (access.writes) {
    CheckWords<Use::kWrite>(spot, bytes, stamp, thread, 0, lock,
                            [](State& state, uint64_t, unsigned) { state = kSet; });
  } else {
    CheckWords<Use::kRead>(spot, bytes, stamp, thread, 0, lock, [](State, uint64_t, unsigned) {});
  }
}

}  // namespace mycudart::cpu::checks
