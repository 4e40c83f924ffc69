#include "runtime/staging.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <utility>

#include "base/cpus.h"
#include "base/no_cancel.h"
#include "base/setting.h"
#include "driver/mirror.h"
#include "runtime/capture.h"
#include "runtime/counters.h"
#include "runtime/pipeline.h"
#include "runtime/process.h"
#include "runtime/thread.h"

namespace mycudart {
namespace {

// Pinning the ring takes 4 to 9 ms. One copy of the first size wins that back by itself; after
// the second in smaller ones, more are likely to follow.
constexpr size_t kPaysAlone = 256 << 20;
constexpr size_t kPaysInAll = 512 << 20;

// Fewer workers are no faster than the driver. More gain nothing on the way to the device, and on
// the way back they lose: 8 get 28 GB/s where 6 get 39.
constexpr int kFewestWorkers = 3;
constexpr int kMostWorkersToDevice = 8;
constexpr int kMostWorkersFromDevice = 6;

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

// The pinned memory that all staged copies share, one at a time. It is our own, and only registered
// with the driver: that is three times as quick as cuMemHostAlloc, and a reset cannot unmap it.
class Ring {
 public:
  std::unique_lock<std::mutex> TryLock() { return {mutex_, std::try_to_lock}; }

  // Counts a copy that could be staged, and says whether the ring is worth having by now.
  bool Earn(size_t count) {
    earned_ += count;
    return memory_ != nullptr || count >= kPaysAlone || earned_ >= kPaysInAll;
  }

  // Null if it cannot be had, which is then not tried again.
  char* Pin() {
    if (refused_) return nullptr;
    if (memory_ == nullptr) Map();
    if (memory_ != nullptr &&
        (Memory(memory_).IsPinned() ||
         driver::cuMemHostRegister(memory_, kRingBytes, CU_MEMHOSTREGISTER_PORTABLE).ok())) {
      return memory_;
    }
    Unmap();
    refused_ = true;
    Log(LogLevel::kInfo, "no pinned memory can be had, so the driver does all pageable copies");
    return nullptr;
  }

  void Release() {
    if (memory_ != nullptr && driver::cuMemHostUnregister(memory_).ok()) Unmap();
  }

 private:
  void Map() {
    void* start =
        mmap(nullptr, kRingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    madvise(start, kRingBytes, MADV_HUGEPAGE);
    madvise(start, kRingBytes, MADV_DONTFORK);
    memory_ = static_cast<char*>(start);
  }

  void Unmap() {
    if (memory_ != nullptr) munmap(std::exchange(memory_, nullptr), kRingBytes);
  }

  std::mutex mutex_;
  size_t earned_ = 0;
  char* memory_ = nullptr;
  bool refused_ = false;
};

constinit Ring ring;

// For a plug-in with the static runtime. At exit, the driver has shut down by now, and refuses.
[[gnu::destructor]] void ReleaseRing() {
  if (const auto lock = ring.TryLock(); lock && !IsForkedChild()) ring.Release();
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
  return !IsWatching(kCapture) && TakesWork(stream) &&
         driver::cuStreamGetCtx(stream, &owner).ok() && owner == this_thread.context.handle;
}

// A thread that has found too few CPUs does not look again at once: with all that leads up to it,
// that is 3% of the smallest copy.
using Clock = std::chrono::steady_clock;
constexpr auto kPause = std::chrono::milliseconds(20);
constinit thread_local Clock::time_point paused_until;

// 0 if there are too few CPUs, of which the caller's own goes to feeding the driver.
int ChooseWorkers(const Transfer& transfer) {
  const int most = transfer.to_device ? kMostWorkersToDevice : kMostWorkersFromDevice;
  // A worker takes 60 µs to start and stop.
  int workers = static_cast<int>(std::clamp<size_t>(transfer.count >> 22, 4, most));
  workers = std::min(workers, AllowedCpus() - 1);
  if (workers >= kFewestWorkers) workers = std::min(workers, IdleCpus() - 1);
  if (workers >= kFewestWorkers) return workers;
  paused_until = Clock::now() + kPause;
  return 0;
}

}  // namespace

std::optional<Status> TryStagedCopy(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                                    CUstream stream) {
  static const std::optional<int> chosen_workers =
      EqualsIgnoreCase(Setting("MYCUDART_COPY_THREADS"), "auto")
          ? std::nullopt
          : std::optional(NumberSetting("MYCUDART_COPY_THREADS", 0, 32).value_or(0));
  if (chosen_workers == 0 || !this_thread.context.primary || Clock::now() < paused_until)
    return std::nullopt;
  const std::optional<Transfer> transfer = AsTransfer(dst, src, count, kind);
  if (!transfer || !IsPlainStream(stream)) return std::nullopt;

  const NoCancel no_cancel;
  const std::unique_lock lock = ring.TryLock();
  if (!lock || (!chosen_workers && !ring.Earn(count))) return std::nullopt;
  const int workers = chosen_workers ? *chosen_workers : ChooseWorkers(*transfer);
  if (workers == 0) return std::nullopt;
  const OutsideCaptures outside_captures;
  char* buffers = ring.Pin();
  if (buffers == nullptr) return std::nullopt;

  // Earlier work may yet write the host's memory, and workers should not spin until it is done.
  RETURN_IF_ERROR(driver::cuStreamSynchronize(stream));
  const std::optional<Status> status = RunPipeline(*transfer, stream, buffers, workers);
  if (status) ++counters[mycudartCopiesStaged];
  return status;
}

}  // namespace mycudart
