#include "runtime/staging.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <utility>

#include "base/cpus.h"
#include "base/lazy_array.h"
#include "base/no_cancel.h"
#include "base/setting.h"
#include "driver/contexts.h"
#include "driver/mirror.h"
#include "runtime/capture.h"
#include "runtime/counters.h"
#include "runtime/device.h"
#include "runtime/pipeline.h"
#include "runtime/process.h"
#include "runtime/thread.h"

namespace mycudart {
namespace {

// What the driver knows of an address.
class Memory {
 public:
  explicit Memory(const void* pointer) : address_(Address(pointer)) {
    std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,    CU_POINTER_ATTRIBUTE_CONTEXT,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    std::array<void*, names.size()> values = {&type_,          &managed_,     &device_,
                                              &context_,       &range_.start, &range_.size,
                                              &mapping_.start, &mapping_.size};
    known_ =
        driver::cuPointerGetAttributes(names.size(), names.data(), values.data(), address_).ok();
  }

  bool IsPageable() const { return known_ && type_ == 0; }
  bool IsPinned() const { return known_ && type_ == CU_MEMORYTYPE_HOST; }

  // Whether these bytes lie in one allocation on the current device. Chunks would lose the
  // driver's check of the whole range.
  bool IsOnDevice(size_t count) const {
    const KnownContext& current = this_thread.context;
    return known_ && type_ == CU_MEMORYTYPE_DEVICE && managed_ == 0 && device_ == current.device &&
           (context_ == nullptr || context_ == current.handle) && Inside(range_, count) &&
           Inside(mapping_, count);
  }

 private:
  struct Range {
    CUdeviceptr start = 0;
    size_t size = 0;
  };
  bool Inside(Range range, size_t count) const {
    const size_t offset = address_ - range.start;
    return offset < range.size && count <= range.size - offset;
  }

  CUdeviceptr address_;
  bool known_ = false;
  unsigned type_ = 0;
  unsigned managed_ = 0;
  int device_ = 0;
  CUcontext context_ = nullptr;
  Range range_;
  Range mapping_;
};

// The ring that a device's staged copies share, one at a time. Each device has its own, because a
// reset unpins what its context has pinned. The memory is ours, and only registered with the
// driver: that is three times as quick as cuMemHostAlloc, and a reset cannot unmap it.
class PinnedRing {
 public:
  std::unique_lock<std::mutex> TryLock() { return {mutex_, std::try_to_lock}; }

  // Counts a copy that could be staged, and says whether the ring is worth having by now.
  bool Earn(size_t count) {
    earned_ += count;
    return ring_ != nullptr || IsRingWorthPinning(count, earned_);
  }

  // Null if it cannot be had, which is then not tried again.
  Ring* Pin() {
    if (refused_) return nullptr;
    if (ring_ == nullptr) Map();
    if (ring_ != nullptr &&
        (Memory(ring_).IsPinned() ||
         driver::cuMemHostRegister(ring_, sizeof(Ring), CU_MEMHOSTREGISTER_DEVICEMAP).ok())) {
      return ring_;
    }
    Unmap();
    refused_ = true;
    Log(LogLevel::kInfo, "no pinned memory can be had, so the driver does all pageable copies");
    return nullptr;
  }

  void Release() {
    if (ring_ != nullptr && driver::cuMemHostUnregister(ring_).ok()) Unmap();
  }

 private:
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

  std::mutex mutex_;
  size_t earned_ = 0;
  Ring* ring_ = nullptr;
  bool refused_ = false;
};

constinit LazyArray<PinnedRing> rings;  // By device.

// For a plug-in with the static runtime. At exit, the driver has shut down by now, and refuses.
[[gnu::destructor]] void ReleaseRings() {
  PinnedRing* all = rings.Get();
  for (int device = 0; all != nullptr && !IsForkedChild() && device < DeviceCount(); ++device) {
    if (const auto lock = all[device].TryLock()) all[device].Release();
  }
}

// Nothing leaves the number to ChooseWorkers.
std::optional<int> ReadWorkersSetting() {
  // Nsight Compute may run a graph several times, and the workers play their part only once.
  if (std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != nullptr) return 0;
  return NumberSetting("MYCUDART_COPY_THREADS", 0, 32);
}

std::optional<Transfer> AsTransfer(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  const bool to_device =
      kind == cudaMemcpyHostToDevice || (kind == cudaMemcpyDefault && Memory(src).IsPageable());
  if (!to_device && kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyDefault)
    return std::nullopt;
  char* host = static_cast<char*>(to_device ? const_cast<void*>(src) : dst);
  const void* device = to_device ? dst : src;
  if (host == nullptr || !Memory(host).IsPageable() || !Memory(device).IsOnDevice(count) ||
      !Memory(host + count - 1).IsPageable()) {
    return std::nullopt;
  }
  return Transfer{host, Address(device), count, to_device};
}

bool IsPlainStream(CUstream stream) {
  CUcontext owner = nullptr;
  return TakesWork(stream) && GetStreamContext(stream, &owner).ok() &&
         owner == this_thread.context.handle;
}

// A thread that has found too few CPUs does not look again at once: with all that leads up to it,
// that is 3% of the smallest copy.
using Clock = std::chrono::steady_clock;
constexpr auto kPause = std::chrono::milliseconds(20);
constinit thread_local Clock::time_point paused_until;

int ChooseWorkers(const Transfer& transfer) {
  const auto with = [&](int cpus) { return WorkersFor(transfer.count, transfer.to_device, cpus); };
  int workers = with(AllowedCpus());
  if (workers != 0) workers = std::min(workers, with(IdleCpus()));
  if (workers == 0) paused_until = Clock::now() + kPause;
  return workers;
}

}  // namespace

std::optional<Status> TryStagedCopy(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                                    CUstream stream) {
  static const std::optional<int> chosen_workers = ReadWorkersSetting();
  if (chosen_workers == 0 || !this_thread.context.primary || Clock::now() < paused_until)
    return std::nullopt;
  const std::optional<Transfer> transfer = AsTransfer(dst, src, count, kind);
  if (!transfer || !IsPlainStream(stream)) return std::nullopt;

  const NoCancel no_cancel;
  PinnedRing& pinned = rings.GetOrCreate(DeviceCount())[this_thread.context.device];
  const std::unique_lock lock = pinned.TryLock();
  if (!lock || (!chosen_workers && !pinned.Earn(count))) return std::nullopt;
  const int workers = chosen_workers ? *chosen_workers : ChooseWorkers(*transfer);
  if (workers == 0) return std::nullopt;
  const OutsideCaptures outside_captures;
  Ring* ring = pinned.Pin();
  if (ring == nullptr) return std::nullopt;

  const std::optional<Status> status = RunPipeline(*transfer, stream, *ring, workers);
  if (status) ++counters[mycudartCopiesStaged];
  return status;
}

}  // namespace mycudart
