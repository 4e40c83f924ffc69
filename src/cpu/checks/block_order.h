// Which accesses of one launch are ordered before a thread's next one.
//
// A block has a clock, which ticks whenever any of its threads synchronise. Barriers and warps'
// meetings are followed exactly. Fences are followed generously, so that no correct program gets a
// finding: what a warp did before a fence is ordered before whatever any other warp does after a
// strong read, no matter of which flag.
#pragma once
#include <array>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "cpu/checks/jobs.h"
#include "cpu/checks/shadow.h"
#include "cpu/engine/lanes.h"

namespace mycudart::cpu::checks {

// A time for each warp of a block, or for each lane of a warp. It covers all that was before it.
using Times = std::array<uint32_t, kLanes>;

// What the blocks of a launch have made visible to each other.
struct Releases {
  std::mutex mutex;
  std::unordered_map<uint64_t, Times> by_block;
};

class BlockOrder {
 public:
  BlockOrder(const Job& job, unsigned threads, Releases& releases);

  // Returns whether the clock has been set back.
  bool Start(uint64_t block);

  void PassBarrier(Mask arrived, Mask waiting, bool is_of_block);
  void Meet(unsigned warp, Mask lanes, bool is_of_warp);
  void Release(unsigned warp, bool is_for_other_blocks);
  void Acquire(unsigned warp) { acquirers_ |= kLaneBit[warp]; }

  uint32_t time() const { return time_; }
  uint64_t first_thread() const { return first_thread_; }

  // `thread` is counted within the block. In shared memory, this also holds for the stamps of the
  // blocks that were there before.
  bool PrecedesInBlock(Stamp old, unsigned thread) const {
    return old.time() < floor_ || old.thread() == first_thread_ + thread || IsKnownTo(old, thread);
  }

  bool Precedes(Stamp old, unsigned thread) {
    if (old.thread() - job_.first_thread >= job_.threads) return earlier_.Include(old.thread());
    if (old.thread() - first_thread_ < threads_) return PrecedesInBlock(old, thread);
    return HasAcquired(thread) && IsReleased(old);
  }

  // Enough of this order for most accesses, in a form that a loop can keep in registers. Where
  // Precedes says no, the answer may still be yes.
  struct Outline {
    template <bool kIsShared>
    bool Precedes(Stamp old, uint64_t thread) const {
      if constexpr (kIsShared) return old.time() < floor || old.thread() == thread;
      return old.thread() < all_before || old.thread() == thread ||
             (old.thread() - first_thread < threads && old.time() < floor);
    }

    uint64_t all_before, first_thread, threads;
    uint32_t floor;
  };
  Outline outline() const { return {job_.all_before, first_thread_, threads_, floor_}; }

  bool IsOfUnorderedJob(Stamp old) {
    return old.thread() - job_.first_thread >= job_.threads && !earlier_.Include(old.thread());
  }

 private:
  struct Knowledge {
    Times of_warps{};
    std::array<Times, kLanes> of_lanes{};  // What each lane knows of its own warp.
  };

  bool HasAcquired(unsigned thread) const { return (acquirers_ & kLaneBit[thread / kLanes]) != 0; }
  bool IsKnownTo(Stamp old, unsigned thread) const {
    const unsigned other = old.thread() - first_thread_;
    const Knowledge& known = warps_[thread / kLanes];
    if (old.time() < known.of_warps[other / kLanes]) return true;
    if (other / kLanes == thread / kLanes &&
        old.time() < known.of_lanes[thread % kLanes][other % kLanes])
      return true;
    return HasAcquired(thread) && (IsStrong(old.use()) || old.time() < released_[other / kLanes]);
  }
  bool IsReleased(Stamp old);

  const Job& job_;
  unsigned threads_;
  Releases& releases_;
  EarlierJobs earlier_;
  uint64_t block_ = 0;
  uint64_t first_thread_ = 0;
  uint32_t time_ = 0;
  uint32_t floor_ = 0;  // All threads know of all that was before this time.
  std::vector<Knowledge> warps_;
  Times released_{};
  Mask acquirers_ = 0;
};

}  // namespace mycudart::cpu::checks
