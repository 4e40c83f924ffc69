// 32 threads that take each step together, as far as their paths allow.
//
// Lanes that part at a branch become strands. The strand in the deepest call runs first, and among
// those the one that is furthest behind. Blocks are laid out so that this brings them together
// again where their paths meet. A strand that spins gives way, so that a lock can be released.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cpu/engine/lanes.h"
#include "cpu/engine/launch.h"
#include "cpu/engine/meeting.h"
#include "cpu/engine/routine.h"

namespace mycudart::cpu {

class Block;

// A call's areas in the caller's stack.
struct CallSite {
  std::vector<StackArea> results, arguments;
};

class Warp {
 public:
  Warp(Block& block, const Launch& launch, unsigned index);

  // ---- For the block.

  void Start(const ptx::Extent& block_index, uint64_t block_number, Watcher* watcher);
  bool CanRun() const { return (alive_ & ~blocked_) != 0; }
  // Runs until each lane has ended, waits or gives way. Returns whether any gave way. Throws Fault.
  bool Run();
  void Release(Mask lanes) { blocked_ &= ~lanes; }
  // For a block whose threads all wait. It says where this warp's first lane does.
  Fault EndlessWait() const;

  // ---- Registers.

  template <typename T>
  Stored<T>* Data(Reg<T> reg) const {
    return reinterpret_cast<Stored<T>*>(banks_[reg.slot.is_constant] + reg.slot.offset);
  }
  // The same for one that is written, and so is no constant.
  template <typename T>
  Stored<T>* Result(Reg<T> reg) const {
    return reinterpret_cast<Stored<T>*>(banks_[0] + reg.slot.offset);
  }
  // Room for 32 bytes of each lane, until the end of the instruction. SetAll uses it too.
  template <typename T>
  T* Scratch() {
    return reinterpret_cast<T*>(scratch_.data());
  }
  template <typename T>
  View<T> operator[](Reg<T> reg) const {
    return {Data(reg)};
  }
  View<bool> operator[](Reg<bool> reg) const { return {*Data(reg)}; }

  // Gives each active lane `compute(lane)`, which is called for the other lanes too, and must read
  // no other lane of `reg`. The loop has to be inlined, or it would lack its handler's vector
  // instructions.
  template <typename T>
  [[gnu::always_inline]] inline void SetAll(Reg<T> reg, auto compute);
  [[gnu::always_inline]] inline void SetAll(Reg<bool> reg, auto compute);
  void SetLanes(Reg<bool> reg, Mask lanes) const {
    *Result(reg) = (*Result(reg) & ~active_) | (lanes & active_);
  }

  // Calls `body` with a view of whichever width the register has.
  void WithView(Value value, auto body) const {
    if (value.width == Width::k32) return body((*this)[Reg<uint32_t>{value.slot}]);
    if (value.width == Width::k64) return body((*this)[Reg<uint64_t>{value.slot}]);
    body((*this)[Reg<bool>{value.slot}]);
  }
  uint64_t Get(Value value, unsigned lane) const;
  void Set(Value value, unsigned lane, uint64_t bits) const;

  // ---- Control. A handler returns what these return.

  const Op* Branch(Mask taken, const Op* target, const Op* next) {
    taken &= active_;
    return taken == active_ ? target : taken == 0 ? next : Part(taken, target, next);
  }
  // Goes round a loop again.
  const Op* Repeat(const Op* start) {
    patience_ -= std::exchange(has_polled_, false) ? kPatience / kPollsInARow : 1;
    return patience_ > 0 ? start : GiveWay(start);
  }
  // Lets other lanes, warps and blocks run before the active lanes go on at `next`.
  const Op* GiveWay(const Op* next);
  // These two set `lanes` aside. Yield() ends the step once none is left.
  void Jump(Mask lanes, const Op* target);
  void Call(Mask lanes, const Routine& callee, const CallSite& site, const Op* next);
  static const Op* Yield() { return reinterpret_cast<const Op*>(UINTPTR_MAX); }
  const Op* Return();
  const Op* Exit();
  // The active lanes go on at `next` when they are released.
  const Op* Wait(const Op* next);
  // Likewise, when their partners have arrived. The results are then in meeting().
  const Op* Meet(Meeting::Rule rule, const Op* next);

  // For a read that may be waiting for another thread's write.
  void NotePoll() { has_polled_ = true; }

  // ---- Where it is.

  Block& block() const { return *block_; }
  unsigned index() const { return index_; }
  Mask active() const { return active_; }
  Mask alive() const { return alive_; }
  Meeting& meeting() { return meeting_; }
  const Lanes<uint32_t>& thread_index(unsigned axis) const { return thread_index_[axis]; }

  std::byte* Stack(unsigned lane) { return stacks_.data() + size_t{lane} * stack_room_; }
  uint32_t stack_room() const { return stack_room_; }  // From one lane's stack to the next.
  uint32_t frame_end() const { return frame_->stack_start + frame_->routine->stack_bytes; }
  uint32_t frame_start() const { return frame_->stack_start; }
  uint32_t& StackTop(unsigned lane) { return frame_->stack_top[lane]; }
  // Makes room for every lane's stack to reach `top`. Throws Fault.
  void ReserveStack(uint64_t top);

 private:
  static constexpr int kPatience = 1 << 20;
  static constexpr int kPollsInARow = 64;

  struct Frame {
    const Routine* routine = nullptr;
    Frame* caller = nullptr;
    const CallSite* site = nullptr;
    const Op* resume = nullptr;
    Mask lanes = 0;  // That have not returned.
    unsigned depth = 0;
    uint32_t stack_start = 0;
    uint64_t least_stack = 0;  // That a GPU would need for it and its callers.
    std::array<uint32_t, kLanes> stack_top{};
    std::vector<Lanes<uint32_t>> registers;
  };
  struct Strand {
    Mask lanes;
    const Op* next;
    Frame* frame;
  };

  const Op* Part(Mask taken, const Op* target, const Op* next);
  std::optional<std::pair<const Op*, const Op*>> ChooseStrand();
  void RunStrand(const Op* op, const Op* limit);
  void AddThread(Fault& fault, unsigned lane, const Frame& innermost, const Op* op) const;
  Mask Settled(Mask lanes);

  Frame& NewFrame(const Routine& routine, uint32_t stack_start);
  void LeaveFrame(Frame& frame, Mask lanes);
  void CopyAreas(Mask lanes, std::span<const StackArea> from, uint32_t from_start,
                 std::span<const StackArea> to, uint32_t to_start);

  std::array<std::byte*, 2> banks_{};  // The frame's registers, and its routine's constants.
  Mask active_ = 0, alive_ = 0, blocked_ = 0, gave_way_ = 0;
  int patience_ = kPatience;
  bool has_polled_ = false;
  Block* block_;
  Watcher* watcher_ = nullptr;
  uint64_t stack_limit_;
  uint64_t block_number_ = 0;
  ptx::Extent block_index_{};
  Mask threads_;  // The last warp of a block may have fewer than 32.
  unsigned index_;
  Frame* frame_ = nullptr;
  std::vector<Strand> strands_;  // All but the one that runs.
  std::vector<std::unique_ptr<Frame>> frames_;
  std::vector<Frame*> spare_frames_;
  std::vector<std::byte> stacks_;
  uint32_t stack_room_ = 0;
  std::array<Lanes<uint32_t>, 3> thread_index_{};
  Meeting meeting_;
  std::array<Lanes<uint64_t>, 4> scratch_;
};

template <typename T>
void Warp::SetAll(Reg<T> reg, auto compute) {
  const Mask active = active_;
  Stored<T>* const out = Result(reg);
  Stored<T>* const results = active == kAllLanes ? out : Scratch<Stored<T>>();
  MYCUDART_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kLanes; ++lane) results[lane] = static_cast<T>(compute(lane));
  if (active == kAllLanes) [[likely]]
    return;
  MYCUDART_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const Stored<T> fresh = results[lane], old = out[lane];
    out[lane] = (active & kLaneBit[lane]) != 0 ? fresh : old;
  }
}

void Warp::SetAll(Reg<bool> reg, auto compute) {
  Mask lanes = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) lanes |= kLaneBit[lane] & -Mask{compute(lane)};
  SetLanes(reg, lanes);
}

void ForEachActiveLane(const Warp& warp, auto visit) {
  if (warp.active() == kAllLanes) {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kLanes; ++lane) visit(lane);
  } else {
    for (const unsigned lane : LanesIn(warp.active())) visit(lane);
  }
}

inline uint64_t Warp::Get(Value value, unsigned lane) const {
  if (value.width == Width::k32) return Data(Reg<uint32_t>{value.slot})[lane];
  if (value.width == Width::k64) return Data(Reg<uint64_t>{value.slot})[lane];
  return (*this)[Reg<bool>{value.slot}][lane];
}

inline void Warp::Set(Value value, unsigned lane, uint64_t bits) const {
  if (value.width == Width::k32) {
    Data(Reg<uint32_t>{value.slot})[lane] = bits;
  } else if (value.width == Width::k64) {
    Data(Reg<uint64_t>{value.slot})[lane] = bits;
  } else {
    Mask& lanes = *Data(Reg<bool>{value.slot});
    lanes = bits != 0 ? lanes | kLaneBit[lane] : lanes & ~kLaneBit[lane];
  }
}

}  // namespace mycudart::cpu
