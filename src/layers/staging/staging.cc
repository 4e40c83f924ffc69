#include "layers/staging/staging.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "base/cpus.h"
#include "base/lazy_array.h"
#include "base/mutex.h"
#include "base/no_cancel.h"
#include "base/number_setting.h"
#include "driver/contexts.h"
#include "driver/mirror.h"
#include "driver/streams.h"
#include "layers/counters.h"
#include "layers/families.h"
#include "layers/memory.h"
#include "layers/staging/eligible.h"
#include "layers/staging/host_faults.h"
#include "layers/staging/pipeline.h"
#include "layers/staging/rules.h"

namespace mycudart::layers::staging {
namespace {

// The ring that a device's staged copies share, one at a time. Each device has its own, because a
// reset unpins what its context has pinned. The memory is ours, and only registered with the
// driver: that is three times as quick as cuMemHostAlloc, and a reset cannot unmap it.
class PinnedRing {
 public:
  std::unique_lock<Mutex> TryLock() { return {mutex_, std::try_to_lock}; }

  // Counts a copy that could be staged, and says whether the ring is worth having by now.
  bool Earn(size_t count) {
    earned_ += count;
    return ring_ != nullptr || IsRingWorthPinning(count, earned_);
  }

  // Null if it cannot be had, which is then not tried again.
  Ring* Pin() {
    if (refused_) return nullptr;
    if (ring_ == nullptr) Map();
    if (ring_ != nullptr && (Memory(ring_).IsPinned() || Register())) return ring_;
    Unmap();
    refused_ = true;
    Log(LogLevel::kInfo, "no pinned memory can be had, so the driver does all pageable copies");
    return nullptr;
  }

  void Release() {
    if (ring_ != nullptr && below(driver::cuMemHostUnregister, ring_).ok()) Unmap();
  }

 private:
  bool Register() {
    const Status status =
        below(driver::cuMemHostRegister, ring_, sizeof(Ring), CU_MEMHOSTREGISTER_DEVICEMAP);
    return status.ok() || status == cudaErrorHostMemoryAlreadyRegistered;
  }

  void Map() {
    void* start =
        mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    madvise(start, sizeof(Ring), MADV_HUGEPAGE);
    madvise(start, sizeof(Ring), MADV_DONTFORK);
    ring_ = new (start) Ring;
  }

  void Unmap() {
    if (ring_ != nullptr) munmap(std::exchange(ring_, nullptr), sizeof(Ring));
  }

  Mutex mutex_;
  size_t earned_ = 0;
  Ring* ring_ = nullptr;
  bool refused_ = false;
};

constinit LazyArray<PinnedRing> rings;  // By device.

constinit std::atomic<int> chosen_workers{0};  // By the setting. 0 leaves the choice to us.

bool IsRequested() {
  if (EqualsIgnoreCase(settings::kCopyThreads.Value(), "auto")) return true;
  const std::optional<int> chosen = ReadNumber(settings::kCopyThreads);
  chosen_workers = chosen.value_or(0);
  return chosen ? *chosen != 0 : settings::kFast.IsOn();
}

// For a plug-in with the static runtime. At exit, the driver has shut down by now, and refuses.
[[gnu::destructor]] void ReleaseRings() {
  PinnedRing* all = rings.Get();
  for (int device = 0; all != nullptr && !IsForkedChild() && device < DeviceCount(); ++device) {
    if (const auto lock = all[device].TryLock()) all[device].Release();
  }
}

bool IsPlainStream(CUstream stream, CUcontext context) {
  CUcontext owner = nullptr;
  return TakesWork(stream) && GetStreamContext(stream, &owner).ok() && owner == context;
}

// A thread that has found too few CPUs does not look again at once: with all that leads up to it,
// that is 3% of the smallest copy.
using Clock = std::chrono::steady_clock;
constexpr auto kPause = std::chrono::milliseconds(20);
constinit thread_local Clock::time_point paused_until;

int ChooseWorkers(const Transfer& transfer) {
  const auto with = [&](int cpus) {
    return WorkersFor(transfer.box.bytes(), transfer.to_device, cpus);
  };
  int workers = with(AllowedCpus());
  if (workers != 0) workers = std::min(workers, with(IdleCpus()));
  if (workers == 0) paused_until = Clock::now() + kPause;
  return workers;
}

// Does the copy as one operation in its stream, and waits for it. Returns nothing, having copied
// nothing, if it is better left to the driver.
std::optional<Status> Stage(const Transfer& transfer, CUstream stream) {
  const NoCancel no_cancel;
  PinnedRing& pinned = rings.GetOrCreate(DeviceCount())[transfer.ordinal];
  const std::unique_lock lock = pinned.TryLock();
  if (!lock || (chosen_workers == 0 && !pinned.Earn(transfer.box.bytes()))) return std::nullopt;
  const int workers = chosen_workers.load() ?: ChooseWorkers(transfer);
  if (workers == 0 || MayReachFaultHandler(transfer)) return std::nullopt;
  const OutsideCaptures outside_captures;
  Ring* ring = pinned.Pin();
  if (ring == nullptr) return std::nullopt;

  const std::optional<Status> status = RunPipeline(transfer, stream, *ring, workers);
  if (status) ++counters[mycudartCopiesStaged];
  return status;
}

CUresult StageOrCall(const auto& call, const auto& copy, CUstream stream) {
  if (Clock::now() < paused_until) return call();
  const std::optional<Transfer> transfer = AsTransfer(copy);
  if (!transfer || !IsPlainStream(stream, transfer->context)) return call();
  const std::optional<Status> staged = Stage(*transfer, stream);
  return staged ? staged->result() : call();
}

}  // namespace

void Start() {
  // Nsight Compute may run a graph several times, and the workers play their part only once.
  if (!IsRequested() || std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != nullptr) return;
  IdleCpus();  // Starts its measurement.
  WrapLinearCopies<Layer::kStaging>([](const auto& call, const LinearCopy& copy) {
    return copy.count < kLeastStagedCopy ? call() : StageOrCall(call, copy, copy.stream);
  });
  WrapShapedCopies<Layer::kStaging>([](const auto& call, const ShapedCopy& copy) {
    return copy.bytes() < kLeastStagedCopy ? call() : StageOrCall(call, copy, copy.stream);
  });
}

}  // namespace mycudart::layers::staging
