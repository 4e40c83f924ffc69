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
#include "layers/helpers.h"
#include "layers/memory.h"
#include "layers/staging/eligible.h"
#include "layers/staging/host_faults.h"
#include "layers/staging/one_piece.h"
#include "layers/staging/rules.h"

namespace mycudart::layers::staging {
namespace {

Ring* MapRing() {
  void* start = MapHugePages(sizeof(Ring));
  if (start == nullptr) return nullptr;
  madvise(start, sizeof(Ring), MADV_DONTFORK);
  return new (start) Ring;
}

// Getting its pages is most of what a ring costs. A helper does that for the first one, while the
// program makes its context.
constinit std::atomic<Ring*> spare_ring{nullptr};

void PrepareSpareRing() {
  Ring* ring = MapRing();
  if (ring != nullptr) Populate(ring, sizeof(Ring), /*helpers=*/0);
  spare_ring = ring;
}

// The ring that a device's staged copies share, one at a time. Each device has its own, because a
// reset unpins what its context has pinned. The memory is ours, and only registered with the
// driver: that is three times as quick as cuMemHostAlloc, and a reset cannot unmap it.
class PinnedRing {
 public:
  std::unique_lock<Mutex> TryLock() { return {mutex_, std::try_to_lock}; }

  // Null if it cannot be had, which is then not tried again.
  Ring* Pin() {
    if (refused_) return nullptr;
    if (ring_ == nullptr) ring_ = spare_ring.exchange(nullptr) ?: MapRing();
    if (ring_ != nullptr && (Memory(ring_).IsPinned() || Register())) return ring_;
    Unmap();
    refused_ = true;
    Log(LogLevel::kInfo, "no pinned memory can be had, so the driver does all pageable copies");
    return nullptr;
  }

  OnePiece& one_piece() { return one_piece_; }

  void Release() {
    if (ring_ != nullptr && below(driver::cuMemHostUnregister, ring_).ok()) Unmap();
  }

 private:
  bool Register() {
    const Status status =
        below(driver::cuMemHostRegister, ring_, sizeof(Ring), CU_MEMHOSTREGISTER_DEVICEMAP);
    return status.ok() || status == cudaErrorHostMemoryAlreadyRegistered;
  }

  void Unmap() {
    if (ring_ != nullptr) munmap(std::exchange(ring_, nullptr), sizeof(Ring));
  }

  Mutex mutex_;
  OnePiece one_piece_;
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
  if (Ring* spare = spare_ring.exchange(nullptr)) munmap(spare, sizeof(Ring));
  PinnedRing* all = rings.Get();
  for (int device = 0; all != nullptr && !IsForkedChild() && device < DeviceCount(); ++device) {
    if (const auto lock = all[device].TryLock()) all[device].Release();
  }
}

// Such a GPU reads pageable memory where it is, or gains nothing from pinned memory.
bool SharesHostsMemory(int device) {
  return DeviceAttribute(CU_DEVICE_ATTRIBUTE_INTEGRATED, device) != 0 ||
         DeviceAttribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
                         device) != 0;
}

bool IsPlainStream(CUstream stream, CUcontext context) {
  CUcontext owner = nullptr;
  return TakesWork(stream) && GetStreamContext(stream, &owner).ok() && owner == context;
}

// Asking takes a good part of the smallest copy's time, so a thread remembers the answer.
int UsableCpus() {
  using Clock = std::chrono::steady_clock;
  static constinit thread_local Clock::time_point known_until;
  static constinit thread_local int cpus = 0;
  if (const Clock::time_point now = Clock::now(); now >= known_until) {
    known_until = now + std::chrono::milliseconds(20);
    cpus = AllowedCpus();
    if (WorkersFor(kLeastStagedCopy, /*to_device=*/true, cpus) != 0)
      cpus = std::min(cpus, IdleCpus());
  }
  return cpus;
}

// Does the copy as one operation in its stream. Returns nothing, having copied nothing, if it is
// better left to the driver.
std::optional<Status> Stage(const Transfer& transfer, CUstream stream, bool is_async) {
  const NoCancel no_cancel;
  const size_t count = transfer.box.bytes();
  PinnedRing& pinned = rings.GetOrCreate(DeviceCount())[transfer.ordinal];
  const std::unique_lock lock = pinned.TryLock();
  if (!lock) return std::nullopt;
  const OutsideCaptures outside_captures;
  if (pinned.one_piece().IsRingInUse()) return std::nullopt;
  const int workers = chosen_workers.load() ?: WorkersFor(count, transfer.to_device, UsableCpus());
  PrepareDestination(transfer, workers);
  Ring* ring = workers != 0 && !MayReachFaultHandler(transfer) ? pinned.Pin() : nullptr;
  if (ring == nullptr) return std::nullopt;

  const std::optional<Status> status =
      count < kLeastPipelinedCopy
          ? pinned.one_piece().Run(transfer, stream, is_async, *ring, workers)
          : RunPipeline(transfer, stream, *ring, workers);
  if (status) ++counters[mycudartCopiesStaged];
  return status;
}

CUresult StageOrCall(const auto& call, const auto& copy, CUstream stream, bool is_async = false) {
  if (chosen_workers == 0 && WorkersFor(kLeastStagedCopy, /*to_device=*/true, UsableCpus()) == 0)
    return call();
  const std::optional<Transfer> transfer = AsTransfer(copy);
  if (!transfer || SharesHostsMemory(transfer->ordinal) ||
      !IsPlainStream(stream, transfer->context))
    return call();
  const std::optional<Status> staged = Stage(*transfer, stream, is_async);
  return staged ? staged->result() : call();
}

}  // namespace

void Start() {
  // Nsight Compute may run a graph several times, and the workers play their part only once.
  if (!IsRequested() || std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != nullptr) return;
  IdleCpus();  // Starts its measurement.
  StartHelpers(chosen_workers.load() ?: WorkersFor(SIZE_MAX, /*to_device=*/true, AllowedCpus()),
               PrepareSpareRing);
  WrapLinearCopies<Layer::kStaging>([](const auto& call, const LinearCopy& copy) {
    return copy.count < kLeastStagedCopy ? call()
                                         : StageOrCall(call, copy, copy.stream, copy.is_async);
  });
  WrapShapedCopies<Layer::kStaging>([](const auto& call, const ShapedCopy& copy) {
    return copy.bytes() < kLeastPipelinedCopy ? call() : StageOrCall(call, copy, copy.stream);
  });
}

}  // namespace mycudart::layers::staging
