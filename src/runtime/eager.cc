#include "runtime/eager.h"

#include "runtime/context.h"
#include "runtime/fat_binary.h"
#include "runtime/process.h"
#include "runtime/registry.h"

namespace mycudart {
namespace {

constinit std::atomic<bool> eager{false};
constinit std::atomic<uint64_t> new_binaries{0};

}  // namespace

void BeginEagerLoading() {
  eager = true;
  slow_path |= kEagerLoads;
}

void NoteNewFatBinary() {
  ++new_binaries;
  if (eager) slow_path |= kEagerLoads;
}

void LoadEagerly() {
  if ((slow_path & kEagerLoads) == 0) return;
  CUcontext current = nullptr;
  if (!driver::cuCtxGetCurrent(&current).ok() || current == nullptr) return;
  const uint64_t seen = new_binaries;
  for (const auto& binary : AllFatBinaries()) binary->Preload();
  // Cleared only now, so that no thread launches ahead of the loads.
  slow_path &= ~kEagerLoads;
  if (new_binaries != seen) slow_path |= kEagerLoads;
}

}  // namespace mycudart
