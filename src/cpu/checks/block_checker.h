// The checks of one block in flight. The probes call it.
#pragma once
#include <optional>
#include <vector>

#include "cpu/checks/block_order.h"
#include "cpu/checks/unset.h"
#include "cpu/engine/access.h"

namespace mycudart::cpu::checks {

// Where a register's taint is in a frame. Those that can have none share a constant.
using TaintRegister = Reg<uint32_t>;

inline const Taint& TaintIn(const Warp& warp, TaintRegister reg) {
  return *reinterpret_cast<const Taint*>(warp.Data(reg));
}

inline void SetTaint(const Warp& warp, TaintRegister reg, const Taint& fresh) {
  if (reg.slot.is_constant) return;
  Taint& taint = *reinterpret_cast<Taint*>(warp.Result(reg));
  taint = taint.Of(~warp.active());
  taint.Add(fresh.Of(warp.active()));
}

struct AccessProbe {
  Access access;
  AddressOperand address;
  Place place = 0;
  Use use = Use::kRead;
  bool is_atomic = false;
  bool updates = false;  // An atomic whose new value depends on the old one.
  bool acquires = false;
  bool signals = false;  // It is of a kind by which a kernel and the host tell each other.
  unsigned count = 1;
  std::array<Value, 8> stored{};
  std::array<TaintRegister, 8> source_taints{}, result_taints{};
};

struct LaneAddresses {
  LaneAddresses(const Warp& warp, const AccessProbe& probe) {
    warp.WithView(probe.address.base, [&, offset = probe.address.offset](auto base) {
      for (unsigned lane = 0; lane < kLanes; ++lane)
        all[lane] = static_cast<decltype(+base[0])>(base[lane] + offset);
    });
    all.back() = 0;
    if (Writes(probe.use)) return;
    Mask same = 0;  // As the next lane's.
    for (unsigned lane = 0; lane < kLanes; ++lane)
      same |= kLaneBit[lane] & -Mask{all[lane] == all[lane + 1]};
    same &= warp.active() & warp.active() >> 1;
    inner = same & same << 1;
  }

  std::array<uint64_t, kLanes + 1> all;
  // Of lanes in a row that read one address, the first and the last stand for these others.
  Mask inner = 0;
};

class BlockChecker : public Watcher {
 public:
  BlockChecker(Block& block, const Job& job, Releases& releases);

  static BlockChecker& Of(const Warp& warp) {
    return static_cast<BlockChecker&>(*warp.block().watcher());
  }

  void BlockStarts() override;
  void BarrierOpens(Mask arrived, Mask waiting, bool is_of_block) override;
  void LanesMeet(Warp& warp, Mask lanes) override;
  void Touch(Warp& warp, unsigned lane, const Access& access, uint64_t address,
             unsigned bytes) override;

  // Says what the next calls of Touch belong to.
  void ExpectTouches(Place place, bool is_of_barrier) { touching_ = {place, is_of_barrier}; }

  // Before the instruction, and for one that acquires also after it. The second throws Fault.
  [[gnu::noinline]] void Check(Warp& warp, const AccessProbe& probe,
                               const LaneAddresses& addresses);
  void FinishAcquiring(Warp& warp, const AccessProbe& probe);

  // Before a barrier that all threads have to reach by the same instruction.
  void CheckBarrier(const Warp& warp, Place place);

  // Before and after a shuffle.
  void Offer(const Warp& warp, const Taint& taint, Place place);
  const Taint& Received(const Warp& warp) const { return shuffles_[warp.index()].received; }

  Actor ActorAt(const Warp& warp, unsigned lane, Place place, const char* deed) const {
    return {deed, order_.first_thread() + uint64_t{warp.index()} * kLanes + lane, place};
  }
  BlockOrder& order() { return order_; }

 private:
  // Where one lane's access goes. Without cells, it is not checked.
  struct Spot {
    const Cells* cells = nullptr;
    const Shadow* shadow = nullptr;  // Null in shared memory.
    uint64_t offset = 0;
    const std::byte* host = nullptr;
  };

  struct Shuffle {
    Mask lanes = 0;  // That have made an offer, and wait.
    Taint offered, received;
    Place place = 0;
  };

  using Taints = std::array<Taint, 8>;  // By element.

  Spot Find(const Access& access, uint64_t address, unsigned bytes) const;
  template <Use kUse>
  [[gnu::noinline]] void CheckLanes(Warp& warp, const AccessProbe& probe,
                                    const LaneAddresses& addresses, Mask lanes);
  template <Use kUse>
  void CheckAs(Warp& warp, const AccessProbe& probe, const LaneAddresses& addresses);
  // These return the lanes that need more than a quick look.
  template <Use kUse>
  Mask CheckQuickly(const Warp& warp, const AccessProbe& probe, const LaneAddresses& addresses,
                    Mask lanes);
  template <Use kUse, bool kIsShared>
  Mask CheckQuicklyIn(const Spot& start, uint64_t address, uint64_t size, const Warp& warp,
                      const AccessProbe& probe, const LaneAddresses& addresses, Mask lanes);
  template <Use kUse>
  void CheckWords(const Spot& spot, unsigned size, Stamp stamp, unsigned thread, uint16_t value,
                  CellLock& lock, const auto& visit);
  Taint ReadState(const Warp& warp, unsigned lane, const Spot& spot, uint64_t word, State state,
                  Place place) const;
  Whereabouts Describe(const Spot& spot, uint64_t offset) const;
  [[gnu::cold]] void ReportOverrun(const Spot& spot, unsigned size, Stamp stamp) const;
  uint64_t SumOfPolled(const Warp& warp, const AccessProbe& probe) const;
  void WatchForDeadlock();

  Block& block_;
  BlockOrder order_;
  OwnedCells shared_cells_;
  std::vector<uint8_t> is_in_array_;  // For each byte of shared memory.
  std::vector<Shuffle> shuffles_;     // By warp.
  std::optional<Actor> at_barrier_;
  std::pair<Place, bool> touching_;
  std::array<uint64_t, kLanes + 1> polled_{};  // The addresses of the last access that acquires.
  uint64_t polled_sum_ = 0;
  unsigned polls_ = 0;
};

}  // namespace mycudart::cpu::checks
