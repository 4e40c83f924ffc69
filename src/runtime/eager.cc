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
  detours |= kEagerLoads;
}

void NoteNewFatBinary() {
  ++new_binaries;
  if (eager) detours |= kEagerLoads;
}

void LoadEagerly() {
  if ((detours & kEagerLoads) == 0) return;
  CUcontext current = nullptr;
  if (!driver::cuCtxGetCurrent(&current).ok() || current == nullptr) return;
  const uint64_t seen = new_binaries;
  for (const auto& binary : AllFatBinaries()) binary->Preload();
  // Cleared only now, so that no thread launches ahead of the loads.
  detours &= ~kEagerLoads;
  if (new_binaries != seen) detours |= kEagerLoads;
}

}  // namespace mycudart
