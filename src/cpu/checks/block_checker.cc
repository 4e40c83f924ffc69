#include "cpu/checks/block_checker.h"

#include <algorithm>

#include "cpu/checks/mode.h"
#include "cpu/checks/transfers.h"

namespace mycudart::cpu::checks {

BlockChecker::BlockChecker(Block& block, const Job& job, Releases& releases)
    : block_(block),
      order_(job, block.launch().ThreadsPerBlock(), releases),
      shared_cells_(block.shared().size() / 4 + 1),
      is_in_array_(block.shared().size()),
      shuffles_(kLanes) {
  const CompiledKernel& kernel = *block.launch().kernel;
  for (const SharedArray& array : kernel.shared_arrays)
    std::fill_n(&is_in_array_[array.start], array.size, 1);
  const uint32_t dynamic = block.launch().dynamic_shared_bytes;
  std::fill(is_in_array_.end() - dynamic, is_in_array_.end(), 1);
}

void BlockChecker::BlockStarts() {
  const size_t words = block_.shared().size() / 4 + 1;
  if (order_.Start(block_.number())) shared_cells_ = OwnedCells(words);
  std::fill(&shared_cells_.write(kReservedSharedBytes / 4), &shared_cells_.write(0) + words,
            LastWrite());
  at_barrier_.reset();
  NoteProgress();
}

void BlockChecker::BarrierOpens(Mask arrived, Mask waiting, bool is_of_block) {
  order_.PassBarrier(arrived, waiting, is_of_block);
  if (is_of_block) at_barrier_.reset();
}

void BlockChecker::CheckBarrier(const Warp& warp, Place place) {
  const Actor actor = ActorAt(warp, FirstLane(warp.active()), place, "reached");
  if (!at_barrier_) at_barrier_ = actor;
  if (at_barrier_->place == place || !IsNews("barrier", *at_barrier_, actor)) return;
  Report({"barrier", "the threads of one block wait at different barriers",
          "Move __syncthreads() out of the branch or loop that only some threads take", at_barrier_,
          actor});
}

void BlockChecker::Offer(const Warp& warp, const Taint& taint, Place place) {
  Shuffle& shuffle = shuffles_[warp.index()];
  shuffle.lanes |= warp.active();
  shuffle.offered = shuffle.offered.Of(~warp.active());
  shuffle.offered.Add(taint.Of(warp.active()));
  shuffle.place = place;
}

void BlockChecker::LanesMeet(Warp& warp, Mask lanes) {
  order_.Meet(warp.index(), lanes, (warp.alive() & ~lanes) == 0);
  Shuffle& shuffle = shuffles_[warp.index()];
  const Mask takers = shuffle.lanes & lanes;
  shuffle.lanes &= ~lanes;
  shuffle.received = shuffle.received.Of(~takers);
  if (takers == kAllLanes && shuffle.offered.lanes == 0) return;
  for (const unsigned lane : LanesIn(takers)) {
    const unsigned named = warp.meeting().source[lane];
    const unsigned source = named < kLanes ? named : lane;
    if ((takers & kLaneBit[source]) == 0) {
      const Origin origin =
          OriginOf(Lack::kPartner, ActorAt(warp, lane, shuffle.place, "read"), 0, nullptr);
      shuffle.received.Add({kLaneBit[lane], 0, origin});
    } else if ((shuffle.offered.lanes & kLaneBit[source]) != 0) {
      shuffle.received.Add(TaintOf(shuffle.offered.StateOf(source), lane));
    }
  }
}

void BlockChecker::WatchForDeadlock() {
  static constinit std::atomic<uint64_t> last_progress{0};
  const uint64_t now = DeviceTime();
  if (has_progressed) {
    last_progress = now;
    has_progressed = false;
  }
  const uint64_t patience = Request().hang_milliseconds * 1'000'000;
  if (now <= last_progress + patience) return;
  throw Fault(CUDA_ERROR_LAUNCH_TIMEOUT,
              Concat("a thread has polled for ", DescribeDuration(patience),
                     ", and no other has used memory meanwhile"))
      .As(Fault::Cause::kDeadlock);
}

}  // namespace mycudart::cpu::checks
