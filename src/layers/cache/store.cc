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

void Release(const std::vector<Block>& blocks) {
  if (blocks.empty()) return;
  const OutsideCaptures outside_captures;
  for (const Block& block : blocks)
    InContext(block.context, [&] { return below(driver::cuMemFree, block.address); }).IgnoreError();
}

bool IsIdle(CUcontext context) {
  const auto ask = [=]() -> Status {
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
  };
  return !IsAnyCaptureOpen() && InContext(context, ask).ok();
}

}  // namespace

auto Store::Change(const auto& change) {
  const std::scoped_lock lock(mutex_);
  const absl::Cleanup note = [this] { is_empty_ = blocks_.kept().empty(); };
  return change();
}

// During a capture and after a fault, the driver has to give its error.
CUdeviceptr Store::Reuse(size_t size) {
  if (is_empty_ || IsAnyCaptureOpen() || !TakesWork(CU_STREAM_LEGACY)) return 0;
  was_used_ = true;
  CUcontext context = CurrentContext();
  const std::optional<Block> block = Change([&] { return blocks_.Reuse(size, context); });
  if (block) ++counters[mycudartAllocationsReused];
  return block ? block->address : 0;
}

// Only in a primary context: waiting for a green one would leave out its parent's other work.
void Store::NoteAllocation(CUdeviceptr address, size_t size) {
  CUcontext context = CurrentContext();
  const int device = DeviceOf(nullptr);
  if (device < 0 || context != ActivePrimaryContext(device)) return;
  Change([&] { blocks_.NoteLive({address, size, context}); });
}

bool Store::Keep(CUdeviceptr address) {
  const std::optional<Block> block = Change([&] {
    const std::optional<Block> freed = blocks_.NoteFree(address);
    return is_closed_ ? std::nullopt : freed;
  });
  if (!block) ReleaseBlockAt(address);  // A second free then fails, as it should.
  // Programs rely on a free's wait for the GPU.
  if (!block || block->context != CurrentContext() || IsAnyCaptureOpen() ||
      !below(driver::cuCtxSynchronize).ok())
    return false;
  was_used_ = true;
  bool was_watched = true;
  Release(Change([&] {
    was_watched = std::exchange(is_watched_, true);
    return blocks_.Keep(*block);
  }));
  try {
    if (!was_watched) StartHelperThread([this] { Guarded([this] { Watch(); }); }).detach();
  } catch (const std::system_error&) {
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

bool Store::ReleaseAll() {
  // What another thread is giving back has to be free before the caller tries again.
  const bool was_releasing = is_releasing_;
  const std::scoped_lock lock(release_mutex_);
  const std::vector<Block> blocks =
      Change([&] { return blocks_.TakeIf([](const Block&) { return true; }); });
  Release(blocks);
  return was_releasing || !blocks.empty();
}

void Store::ReleaseBlockAt(CUdeviceptr address) {
  if (is_empty_) return;
  Release(Change([&] {
    return blocks_.TakeIf([=](const Block& block) { return address - block.address < block.size; });
  }));
}

size_t Store::ReleaseIfIdle() {
  if (is_empty_) return 0;
  ReleaseIdleContexts();
  CUcontext context = CurrentContext();
  return Change([&] {
    size_t bytes = 0;
    for (const Block& block : blocks_.kept()) bytes += block.context == context ? block.size : 0;
    return bytes;
  });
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
    if (!IsIdle(context)) continue;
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

// The limit is for a release that has come to wait for work which this launch would set free.
void Store::AwaitRelease() {
  was_used_ = true;
  if (!is_releasing_) return;
  const auto end = std::chrono::steady_clock::now() + kIdleTime;
  const NoCancel no_cancel;
  WaitUntil([&] { return !is_releasing_ || std::chrono::steady_clock::now() > end; });
}

// It ends once nothing is kept.
void Store::Watch() {
  pthread_setname_np(pthread_self(), "mycudart-cache");
  do {
    std::this_thread::sleep_for(kIdleTime);
    if (!was_used_.exchange(false)) ReleaseIdleContexts();
  } while (!is_exiting_ && Change([&] { return is_watched_ = !blocks_.kept().empty(); }));
}

CUresult Store::EndContext(CUcontext context, absl::FunctionRef<CUresult()> end,
                           absl::FunctionRef<bool()> has_ended) {
  const std::scoped_lock lock(release_mutex_);
  const CUresult result = end();
  if (has_ended()) Change([&] { blocks_.ForgetContext(context); });
  return result;
}

void Store::StopAtExit() {
  is_exiting_ = true;
  AwaitRelease();
}

}  // namespace mycudart::layers::cache
