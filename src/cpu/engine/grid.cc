// Blocks start in order, and each host thread runs one at a time. It takes on another only while
// all of its own spin, since they may be waiting for that one.
#include <algorithm>
#include <cfenv>
#include <thread>

#include "cpu/engine/block.h"
#include "cpu/engine/helpers.h"
#include "cpu/engine/launch.h"

namespace mycudart::cpu {
namespace {

// What the host threads of a launch share.
struct Progress {
  alignas(64) std::atomic<uint64_t> next_block{0};
  alignas(64) std::atomic<unsigned> extra_blocks{0};  // In flight, beyond one for each thread.
  std::mutex mutex;
  std::optional<Fault> fault;
};

class Worker {
 public:
  Worker(const Grid& grid, Progress& progress)
      : grid_(grid), progress_(progress), regions_(grid.launch.reachable_devices) {}

  void Run() {
    while (!grid_.launch.services->is_stopping.load(std::memory_order_relaxed)) {
      if (running_ == 0 && !StartBlock()) return;
      if (!RunEachBlock() && !StartExtraBlock()) std::this_thread::yield();
    }
  }

 private:
  // Small blocks are claimed several at a time, or the threads would queue for the counter.
  bool ClaimBlocks() {
    const uint64_t all = grid_.launch.BlockCount();
    const uint64_t count = std::clamp<uint64_t>(all / WorkerCount() / 64, 1, 16);
    next_ = progress_.next_block.fetch_add(count, std::memory_order_relaxed);
    end_ = std::min(next_ + count, all);
    return next_ < end_;
  }

  bool StartBlock() {
    if (next_ >= end_ && !ClaimBlocks()) return false;
    if (running_ == blocks_.size()) blocks_.push_back(std::make_unique<Block>(grid_, regions_));
    blocks_[running_++]->Start(next_++);
    return true;
  }

  bool StartExtraBlock() {
    if (++progress_.extra_blocks < grid_.launch.most_resident_blocks && StartBlock()) return true;
    --progress_.extra_blocks;
    return false;
  }

  // Returns whether any has ended.
  bool RunEachBlock() {
    const size_t before = running_;
    for (size_t i = 0; i < running_;) {
      if (!blocks_[i]->Run()) {
        ++i;
        continue;
      }
      std::rotate(&blocks_[i], &blocks_[i] + 1, blocks_.data() + running_);
      if (--running_ != 0) --progress_.extra_blocks;
    }
    return running_ < before;
  }

  const Grid& grid_;
  Progress& progress_;
  RegionCache regions_;
  std::vector<std::unique_ptr<Block>> blocks_;  // Those in flight, and then those to use again.
  size_t running_ = 0;
  uint64_t next_ = 0, end_ = 0;
};

void Work(const Grid& grid, Progress& progress) {
  const auto stop = [&](Fault&& fault) {
    const std::scoped_lock lock(progress.mutex);
    if (!progress.fault) progress.fault = std::move(fault);
    grid.launch.services->is_stopping = true;
  };
  // The program's own mode, such as that of -ffast-math, is not the kernel's.
  std::fenv_t environment;
  std::fegetenv(&environment);
  std::fesetenv(FE_DFL_ENV);
  try {
    Worker(grid, progress).Run();
  } catch (Fault& fault) {
    stop(std::move(fault));
  } catch (const std::bad_alloc&) {
    stop(Fault(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"));
  }
  std::fesetenv(&environment);
}

}  // namespace

std::optional<Fault> Run(const Launch& launch) {
  Grid grid{launch, ++launch.services->launches};
  if (launch.is_cooperative) {
    // A grid's barrier, as the toolkit's cooperative_groups/details/driver_abi.h expects it.
    const Region workspace = AllocateRegion(64, 64, HostAccess::kNo);
    DeviceMemory().Add(workspace);
    grid.workspace = workspace.address;
  }
  Progress progress;
  RunWithHelpers(launch.BlockCount() - 1, [&] { Work(grid, progress); });
  if (launch.is_cooperative) DeviceMemory().Remove(grid.workspace);
  return std::move(progress.fault);
}

}  // namespace mycudart::cpu
