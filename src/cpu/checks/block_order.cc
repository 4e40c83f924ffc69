#include "cpu/checks/block_order.h"

#include <algorithm>

namespace mycudart::cpu::checks {
namespace {

void Join(Times& times, const Times& others) {
  for (unsigned i = 0; i < kLanes; ++i) times[i] = std::max(times[i], others[i]);
}

}  // namespace

BlockOrder::BlockOrder(const Job& job, unsigned threads, Releases& releases)
    : job_(job),
      threads_(threads),
      releases_(releases),
      earlier_(job),
      warps_((threads + kLanes - 1) / kLanes) {}

// The clock goes on from block to block, so that nothing needs to be cleared.
bool BlockOrder::Start(uint64_t block) {
  const bool sets_back = time_ > INT32_MAX;
  if (sets_back) {
    time_ = 0;
    released_ = {};
    std::ranges::fill(warps_, Knowledge());
  }
  block_ = block;
  first_thread_ = job_.first_thread + block * threads_;
  floor_ = ++time_;
  acquirers_ = 0;
  return sets_back;
}

void BlockOrder::PassBarrier(Mask arrived, Mask waiting, bool is_of_block) {
  ++time_;
  if ((acquirers_ & (is_of_block ? kAllLanes : arrived)) != 0) acquirers_ |= waiting;
  if (is_of_block) {
    floor_ = time_;
    return;
  }
  Times all{};
  for (const unsigned warp : LanesIn(arrived)) Join(all, warps_[warp].of_warps);
  for (const unsigned warp : LanesIn(arrived)) all[warp] = time_;
  for (const unsigned warp : LanesIn(waiting)) Join(warps_[warp].of_warps, all);
}

void BlockOrder::Meet(unsigned warp, Mask lanes, bool is_of_warp) {
  ++time_;
  Knowledge& known = warps_[warp];
  if (is_of_warp) {
    known.of_warps[warp] = time_;
    return;
  }
  Times all{};
  for (const unsigned lane : LanesIn(lanes)) Join(all, known.of_lanes[lane]);
  for (const unsigned lane : LanesIn(lanes)) all[lane] = time_;
  for (const unsigned lane : LanesIn(lanes)) known.of_lanes[lane] = all;
}

void BlockOrder::Release(unsigned warp, bool is_for_other_blocks) {
  Join(released_, warps_[warp].of_warps);
  for (uint32_t& time : released_) time = std::max(time, floor_);
  released_[warp] = ++time_;
  if (!is_for_other_blocks) return;
  const std::scoped_lock lock(releases_.mutex);
  releases_.by_block[block_] = released_;
}

bool BlockOrder::IsReleased(Stamp old) {
  if (IsStrong(old.use())) return true;
  const uint64_t thread = old.thread() - job_.first_thread;
  const std::scoped_lock lock(releases_.mutex);
  const auto released = releases_.by_block.find(thread / threads_);
  return released != releases_.by_block.end() &&
         old.time() < released->second[thread % threads_ / kLanes];
}

}  // namespace mycudart::cpu::checks
