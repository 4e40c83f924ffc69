#include "layers/tracker/stacks.h"

#include <map>
#include <utility>

#include "base/guarded.h"
#include "layers/devices.h"
#include "layers/tracker/allocation_table.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/shortage.h"
#include "layers/tracker/site.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

// That much is a part of the driver's own overhead, which is not counted.
using journal::kDefaultStack;

// Whether that context had another limit when it was last asked. A reset gives it a new id.
bool HasChanged(CUcontext context, uint64_t id, size_t limit) {
  static constinit Mutex mutex;
  static auto* const changed = new std::map<CUcontext, std::pair<uint64_t, size_t>>;
  const std::scoped_lock lock(mutex);
  const auto old = changed->extract(context);
  if (limit != kDefaultStack) (*changed)[context] = {id, limit};
  return limit != (old && old.mapped().first == id ? old.mapped().second : kDefaultStack);
}

void CountStacks(CUcontext context, size_t limit) {
  const uint64_t address = uint64_t{1} << 63 | Address(context);  // No pointer has it.
  const uint64_t size = limit > kDefaultStack ? limit * CountResidentThreads(DeviceOf(nullptr)) : 0;
  AllocationTable::OfDriver().Free(address, 1, Now(), 0);
  if (Recorder() != nullptr) Recorder()->memory_freed(trace::Now(), {address});
  if (size == 0) return;
  AllocationTable::OfDriver().Add(
      {.address = address, .size = size, .site = FindSite(), .kind = journal::Allocation::kStacks},
      context);
  if (Recorder() != nullptr)
    Recorder()->memory_allocated({address, size, Address(context), trace::Allocation::kStacks});
}

}  // namespace

void NoteStacks() noexcept {
  if (!SeesAllCalls() && Recorder() == nullptr) return;
  CUcontext context = CurrentContext();
  const uint64_t id = ContextId(context);
  size_t limit = 0;
  if (id == kNoContextId || !driver::cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE).ok()) return;
  Put(TheJournal().header.stack_limit, limit);
  Guarded([&] {
    if (HasChanged(context, id, limit)) CountStacks(context, limit);
  });
}

void NoteShortageOfStacks(const KernelLaunch& launch) noexcept {
  if (launch.kernel == nullptr) return;
  const int device = DeviceOf(launch.stream);
  int bytes = 0;
  if (GetAttribute(below, *launch.kernel, device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &bytes)
          .ok() &&
      std::cmp_greater(bytes, kDefaultStack))
    NoteShortage(bytes * CountResidentThreads(device));
}

void TrackStacks() {
  Wrap<kLayer>(driver::cuCtxSetLimit, [](auto next, CUlimit limit, size_t value) {
    const CUresult result = next(limit, value);
    if (result == CUDA_SUCCESS && limit == CU_LIMIT_STACK_SIZE) NoteStacks();
    return result;
  });
}

}  // namespace mycudart::layers::tracker
