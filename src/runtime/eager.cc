#include "runtime/eager.h"

#include "runtime/context.h"
#include "runtime/fat_binary.h"
#include "runtime/process.h"
#include "runtime/registry.h"

namespace mycudart {
namespace {

constinit std::atomic<bool> eager{false};
constinit std::atomic<uint64_t> registrations{0};

}  // namespace

void BeginEagerLoading() {
  eager = true;
  detours |= kEagerLoads;
}

void NoteNewFatBinary() {
  ++registrations;
  if (eager) detours |= kEagerLoads;
}

void LoadEagerly() {
  if ((detours & kEagerLoads) == 0) return;
  CUcontext current = nullptr;
  if (!driver::cuCtxGetCurrent(&current).ok() || current == nullptr) return;
  const uint64_t seen = registrations;
  for (const auto& binary : AllFatBinaries()) binary->Preload();
  // Cleared only now, so that no thread launches ahead of the loads.
  detours &= ~kEagerLoads;
  if (registrations != seen) detours |= kEagerLoads;
}

}  // namespace mycudart
