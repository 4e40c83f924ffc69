// A block in flight: its warps, its shared memory and its barriers. One host thread runs it.
#pragma once
#include <array>
#include <span>
#include <vector>

#include "cpu/engine/launch.h"
#include "cpu/engine/region_cache.h"
#include "cpu/engine/warp.h"

namespace mycudart::cpu {

// What all blocks of a launch have in common.
struct Grid {
  const Launch& launch;
  uint64_t id = 0;         // %gridid
  uint64_t workspace = 0;  // Of a cooperative launch.
};

// How the active lanes of a warp come to a barrier.
struct Arrival {
  unsigned barrier = 0;
  unsigned threads = 0;  // That it waits for. 0 means all.
  bool waits = true;
  Mask votes = 0;  // For bar.red.
};

// How the threads at a barrier voted.
struct Votes {
  unsigned yes = 0;
  unsigned all = 0;
};

class Block {
 public:
  // It can be started again whenever it has ended.
  Block(const Grid& grid, RegionCache& regions);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void Start(uint64_t number);
  // Returns true when it has ended, and false if it gives way. Throws Fault.
  bool Run();

  // For a warp whose active lanes have just begun to wait.
  void Arrive(Warp& warp, const Arrival& arrival);
  // Of the barrier that the warp passed last.
  Votes VotesSeenBy(const Warp& warp) const { return waits_[warp.index()].seen; }

  const Grid& grid() const { return grid_; }
  const Launch& launch() const { return grid_.launch; }
  const ptx::Extent& index() const { return index_; }
  uint64_t number() const { return number_; }
  std::span<std::byte> shared() const { return shared_; }
  RegionCache& regions() const { return regions_; }
  Watcher* watcher() const { return watcher_.get(); }

 private:
  static constexpr unsigned kBarriers = 16;

  struct Barrier {
    unsigned threads = 0;
    unsigned arrivals = 0;
    Mask arrived_warps = 0;
    Mask waiting_warps = 0;
    Votes votes;
  };
  // A warp arrives once all of its lanes have.
  struct WarpWait {
    Mask lanes = 0;
    Arrival arrival;
    Votes seen;
  };

  void NoteExit(Warp& warp);
  void CountWarp(Warp& warp);
  void ReleaseIfComplete(Barrier& barrier);

  const Grid& grid_;
  RegionCache& regions_;
  std::vector<Lanes<uint32_t>> shared_storage_;
  std::span<std::byte> shared_;
  std::vector<Warp> warps_;
  std::vector<WarpWait> waits_;
  std::array<Barrier, kBarriers> barriers_{};
  Mask live_warps_ = 0;
  Mask used_barriers_ = 0;
  uint64_t number_ = 0;
  ptx::Extent index_{};
  std::unique_ptr<Watcher> watcher_;
};

}  // namespace mycudart::cpu
