#include "layers/cache/store.h"

#include <absl/cleanup/cleanup.h>

#include <set>
#include <utility>

#include "base/guarded.h"
#include "base/helper_thread.h"
#include "base/wait.h"
#include "driver/contexts.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/devices.h"

namespace mycudart::layers::cache {
namespace {

constexpr Below below(kCacheLayer);

// A program that neither allocates nor launches for this long is idle.
constexpr auto kIdleTime = std::chrono::milliseconds(100);

// The driver rounds each block up to pages of 2 MiB.
constexpr size_t kMostRounding = Blocks::kMostKept * (size_t{2} << 20);

// The limit is for a call that has come to wait for work which this thread would set free.
void AwaitBriefly(const auto& condition) {
  if (condition()) return;
  const auto end = std::chrono::steady_clock::now() + kIdleTime;
  const NoCancel no_cancel;
  WaitUntil([&] { return condition() || std::chrono::steady_clock::now() > end; });
}

Status CheckIdle(CUcontext context) {
  CUevent event = nullptr;
  RETURN_IF_ERROR(below(driver::cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
  const absl::Cleanup destroy = [=] { below(driver::cuEventDestroy, event).IgnoreError(); };
  RETURN_IF_ERROR(below(driver::cuCtxRecordEvent, context, event));
  // Even an idle GPU takes a moment to get there.
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  Status status = cudaErrorNotReady;
  while (status == cudaErrorNotReady && std::chrono::steady_clock::now() < end)
    status = below(driver::cuEventQuery, event);
  return status;
}

// A copy in another device's stream could still be reading a block after our wait.
bool AreSeveralDevicesInUse() {
  if (DeviceCount() == 1) return false;
  int active = 0;
  for (int device = 0; device < DeviceCount(); ++device)
    active += ActivePrimaryContext(device) != nullptr ? 1 : 0;
  return active > 1;
}

}  // namespace

auto Store::Change(const auto& change) {
  const std::scoped_lock lock(mutex_);
  const absl::Cleanup note = [this] { is_empty_ = blocks_.kept().empty(); };
  return change();
}

// For a call that concerns a whole context, and so would break any thread's capture. It and
// BeginCapture each announce themselves before they look for the other.
bool Store::UnlessCapturing(absl::FunctionRef<Status()> call) {
  ++context_wide_calls_;
  const absl::Cleanup end = [this] { --context_wide_calls_; };
  return beginning_captures_ == 0 && !IsAnyCaptureOpen() && call().ok();
}

CUresult Store::BeginCapture(absl::FunctionRef<CUresult()> begin) {
  ++beginning_captures_;
  const absl::Cleanup end = [this] { --beginning_captures_; };
  NoteWork();
  AwaitBriefly([&] { return context_wide_calls_ == 0; });
  return begin();
}

// The address of a block whose context has ended may be another's by now.
void Store::Release(const std::vector<Block>& blocks) {
  if (blocks.empty()) return;
  const OutsideCaptures outside_captures;
  for (const Block& block : blocks) {
    if (ContextId(block.context) != block.context_id) continue;
    InContext(block.context, [&] { return below(driver::cuMemFree, block.address); }).IgnoreError();
  }
  ++releases_;
}

// During a capture and after a fault, the driver has to give its error.
CUdeviceptr Store::Reuse(size_t size) {
  if (is_empty_ || IsAnyCaptureOpen() || !TakesWork(CU_STREAM_LEGACY)) return 0;
  was_used_ = true;
  const uint64_t context_id = CurrentContextId();
  const std::optional<Block> block = Change([&] { return blocks_.Reuse(size, context_id); });
  if (block) ++counters[mycudartAllocationsReused];
  return block ? block->address : 0;
}

// Only in a primary context: waiting for a green one would leave out its parent's other work.
void Store::NoteAllocation(CUdeviceptr address, size_t size) {
  CUcontext context = CurrentContext();
  const int device = DeviceOf(nullptr);
  if (device < 0 || context != ActivePrimaryContext(device)) return;
  const uint64_t context_id = ContextId(context);
  if (context_id != kNoContextId)
    Change([&] { blocks_.NoteLive({address, size, context, context_id}); });
}

bool Store::Keep(CUdeviceptr address) {
  const std::optional<Block> block = Change([&] {
    const std::optional<Block> freed = blocks_.NoteFree(address);
    return is_closed_ ? std::nullopt : freed;
  });
  if (!block) ReleaseBlockAt(address);  // A second free then fails, as it should.
  // Programs rely on a free's wait for the GPU.
  if (!block || block->context_id != CurrentContextId() || AreSeveralDevicesInUse() ||
      !UnlessCapturing([] { return below(driver::cuCtxSynchronize); }))
    return false;
  was_used_ = true;
  const bool was_watched = Change([&] {
    blocks_.Keep(*block);
    return std::exchange(is_watched_, true);
  });
  try {  // It is kept now, whatever else fails.
    if (!was_watched) StartHelperThread([this] { Guarded([this] { Watch(); }); }).detach();
    Release(Change([&] { return blocks_.TakeExcess(); }));
  } catch (const std::exception&) {
    Close();
  }
  return true;
}

void Store::Disown(CUdeviceptr address) {
  Change([&] { blocks_.Disown(address); });
}

void Store::Close() {
  Change([&] { is_closed_ = true; });
}

void Store::ReleaseAll(size_t needed) {
  // What another thread is giving back has to be free before the caller tries again.
  const std::scoped_lock lock(release_mutex_);
  size_t free = 0;
  size_t total = 0;
  if (is_empty_ || (needed != 0 && below(driver::cuMemGetInfo, &free, &total).ok() &&
                    needed > free + KeptBytes() + kMostRounding))
    return;
  Release(Change([&] { return blocks_.TakeIf([](const Block&) { return true; }); }));
}

size_t Store::KeptBytes() {
  const uint64_t context_id = CurrentContextId();
  return Change([&] { return blocks_.KeptBytesOf(context_id); });
}

void Store::ReleaseBlockAt(CUdeviceptr address) {
  if (is_empty_) return;
  Release(Change([&] {
    return blocks_.TakeIf([=](const Block& block) { return address - block.address < block.size; });
  }));
}

// Another thread may add work just after the context was found idle. So the frees, which would
// wait for that, are left to a helper.
size_t Store::ReleaseIfIdle() {
  if (is_empty_) return 0;
  try {
    if (!is_release_asked_.exchange(true)) {
      StartHelperThread([this] {
        Guarded([this] { ReleaseIdleContexts(); });
        is_release_asked_ = false;
      }).detach();
    }
  } catch (const std::exception&) {
    is_release_asked_ = false;
  }
  AwaitBriefly([&] { return !is_release_asked_; });
  return KeptBytes();
}

void Store::ReleaseIdleContexts() {
  const std::scoped_lock lock(release_mutex_);
  is_releasing_ = true;
  const absl::Cleanup end = [this] { is_releasing_ = false; };
  if (is_exiting_) return;
  std::set<CUcontext> contexts;
  Change([&] {
    for (const Block& block : blocks_.kept()) contexts.insert(block.context);
  });
  const OutsideCaptures outside_captures;
  for (CUcontext context : contexts) {
    const auto check = [=] { return InContext(context, [=] { return CheckIdle(context); }); };
    if (!UnlessCapturing(check)) continue;
    std::vector<Block> blocks;
    {
      // It stays marked as not empty, so that launches go on waiting.
      const std::scoped_lock again(mutex_);
      blocks = blocks_.TakeIf([=](const Block& block) { return block.context == context; });
    }
    Release(blocks);
  }
  Change([] {});
}

void Store::AwaitRelease() {
  was_used_ = true;
  AwaitBriefly([&] { return !is_releasing_; });
}

// It ends once nothing is kept.
void Store::Watch() {
  pthread_setname_np(pthread_self(), "mycudart-cache");
  do {
    std::this_thread::sleep_for(kIdleTime);
    if (!was_used_.exchange(false)) ReleaseIdleContexts();
  } while (!is_exiting_ && Change([&] { return is_watched_ = !blocks_.kept().empty(); }));
}

CUresult Store::EndContext(int device, absl::FunctionRef<CUresult()> end) {
  const std::scoped_lock lock(release_mutex_);
  const uint64_t id = PrimaryContextId(device);
  const CUresult result = end();
  if (PrimaryContextId(device) != id) Change([&] { blocks_.ForgetContext(id); });
  return result;
}

void Store::StopAtExit() {
  is_exiting_ = true;
  AwaitRelease();
}

}  // namespace mycudart::layers::cache
