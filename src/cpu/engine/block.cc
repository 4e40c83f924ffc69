#include "cpu/engine/block.h"

namespace mycudart::cpu {

Block::Block(const Grid& grid, RegionCache& regions) : grid_(grid), regions_(regions) {
  const CompiledKernel& kernel = *launch().kernel;
  const size_t shared_bytes = launch().dynamic_shared_bytes != 0
                                  ? kernel.dynamic_shared_start + launch().dynamic_shared_bytes
                                  : kReservedSharedBytes + kernel.static_shared_bytes;
  shared_storage_.resize(shared_bytes / sizeof shared_storage_[0] + 1);
  shared_ = std::as_writable_bytes(std::span(shared_storage_)).first(shared_bytes);

  const unsigned warps = (launch().ThreadsPerBlock() + kLanes - 1) / kLanes;
  warps_.reserve(warps);
  for (unsigned index = 0; index < warps; ++index) warps_.emplace_back(*this, launch(), index);
  waits_.resize(warps);
  if (launch().watch) watcher_ = launch().watch(*this);
}

void Block::Start(uint64_t number) {
  const ptx::Extent& size = launch().grid;
  number_ = number;
  index_ = {static_cast<uint32_t>(number % size[0]),
            static_cast<uint32_t>(number / size[0] % size[1]),
            static_cast<uint32_t>(number / size[0] / size[1])};
  for (const unsigned barrier : LanesIn(std::exchange(used_barriers_, 0))) barriers_[barrier] = {};
  for (Warp& warp : warps_) warp.Start(index_, number, watcher());
  live_warps_ = kAllLanes >> (kLanes - warps_.size());
  if (watcher_) watcher_->BlockStarts();
}

bool Block::Run() {
  while (live_warps_ != 0) {
    bool any_ran = false;
    bool any_gave_way = false;
    for (Warp& warp : warps_) {
      if (!warp.CanRun()) continue;
      any_ran = true;
      const Mask alive = warp.alive();
      any_gave_way |= warp.Run();
      if (warp.alive() != alive) NoteExit(warp);
    }
    if (any_gave_way) return false;
    // A GPU would hang.
    if (!any_ran) throw warps_[FirstLane(live_warps_)].EndlessWait();
  }
  return true;
}

void Block::Arrive(Warp& warp, const Arrival& arrival) {
  WarpWait& wait = waits_[warp.index()];
  if (arrival.barrier >= kBarriers) {
    throw Fault(CUDA_ERROR_ILLEGAL_INSTRUCTION,
                Concat("barrier ", arrival.barrier, " was used, and a block has ", kBarriers));
  }
  if (wait.lanes != 0 && wait.arrival.barrier != arrival.barrier)
    throw Fault(CUDA_ERROR_LAUNCH_FAILED, "the lanes of one warp wait at different barriers")
        .As(Fault::Cause::kDeadlock);
  wait.lanes |= warp.active();
  wait.arrival = arrival;
  used_barriers_ |= kLaneBit[arrival.barrier];
  Votes& votes = barriers_[arrival.barrier].votes;
  if (arrival.votes != 0) votes.yes += std::popcount(arrival.votes & warp.active());
  votes.all += warp.active() == kAllLanes ? kLanes : std::popcount(warp.active());
  CountWarp(warp);
}

void Block::CountWarp(Warp& warp) {
  WarpWait& wait = waits_[warp.index()];
  if (wait.lanes == 0 || wait.lanes != warp.alive()) return;
  wait.lanes = 0;
  Barrier& barrier = barriers_[wait.arrival.barrier];
  barrier.threads = wait.arrival.threads;
  ++barrier.arrivals;
  barrier.arrived_warps |= kLaneBit[warp.index()];
  if (wait.arrival.waits) {
    barrier.waiting_warps |= kLaneBit[warp.index()];
  } else {
    warp.Release(kAllLanes);
  }
  ReleaseIfComplete(barrier);
}

void Block::ReleaseIfComplete(Barrier& barrier) {
  const bool has_enough = barrier.threads != 0 && barrier.arrivals * kLanes >= barrier.threads;
  if (!has_enough && barrier.waiting_warps != live_warps_) return;
  if (watcher_ && barrier.arrivals != 0)
    watcher_->BarrierOpens(barrier.arrived_warps, barrier.waiting_warps, barrier.threads == 0);
  for (const unsigned index : LanesIn(barrier.waiting_warps)) {
    waits_[index].seen = barrier.votes;
    warps_[index].Release(kAllLanes);
  }
  barrier = {};
}

void Block::NoteExit(Warp& warp) {
  if (warp.alive() != 0) return CountWarp(warp);
  live_warps_ &= ~kLaneBit[warp.index()];
  for (const unsigned barrier : LanesIn(used_barriers_)) ReleaseIfComplete(barriers_[barrier]);
}

}  // namespace mycudart::cpu
