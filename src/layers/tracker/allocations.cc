#include "layers/tracker/allocations.h"

#include "base/guarded.h"
#include "layers/allocations.h"
#include "layers/captures.h"
#include "layers/memory.h"
#include "layers/tracker/allocation_table.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/shortage.h"
#include "layers/tracker/site.h"
#include "layers/tracker/tensors.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

// Its native frames tell whether a pool has asked for it.
CUresult NoteAllocation(CUresult result, const NewMemory& memory, uint64_t number = 0) {
  using enum journal::Allocation::Kind;
  Guarded([&] {
    if (memory.is_on_device) WatchTensors();
    if (result != CUDA_SUCCESS || memory.size == 0) return;
    AllocationTable::OfDriver().Add({.address = memory.address,
                                     .size = memory.size,
                                     .number = number,
                                     .site = FindSite(symbols::Depth::kNativeToo),
                                     .kind = memory.is_on_device ? kOnDevice : kElsewhere},
                                    memory.context);
  });
  if (memory.is_on_device && result == CUDA_ERROR_OUT_OF_MEMORY) NoteShortage(memory.size);
  if (memory.is_on_device && result == CUDA_SUCCESS) NoteSupply(memory.size);
  return result;
}

CUresult NoteFree(const auto& call, uint64_t address, size_t size = 1) {
  const journal::Time began = Now();
  const CUresult result = call();
  if (result == CUDA_SUCCESS)
    Guarded([&] { AllocationTable::OfDriver().Free(address, size, began, FindSite()); });
  return result;
}

// A free counts from before its call, since another thread may be given the address at once.
CUresult RecordFree(const auto& call, trace::Free free) {
  if (Recorder() == nullptr) return call();
  const uint64_t start = trace::Now();
  const CUresult result = call();
  if (result == CUDA_SUCCESS && free.address != 0) Recorder()->memory_freed(start, free);
  return result;
}

// A kernel may point into these too, though they get no number.
void TrackOtherMemory() {
  constexpr auto kVariable = [](auto next, CUdeviceptr* address, size_t* size, auto code,
                                const char* name) {
    size_t own_size = 0;
    if (address != nullptr && size == nullptr) size = &own_size;
    const CUresult result = next(address, size, code, name);
    if (result == CUDA_SUCCESS && address != nullptr)
      Guarded([=] { AllocationTable::OfDriver().AddVariable(*address, *size, code); });
    return result;
  };
  WrapEach<kLayer>(kVariable, driver::cuLibraryGetGlobal, driver::cuLibraryGetManaged,
                   driver::cuModuleGetGlobal);
  Wrap<kLayer>(driver::cuMemHostRegister, [](auto next, void* start, size_t size, unsigned flags) {
    return NoteAllocation(next(start, size, flags), {Address(start), size, nullptr, false});
  });
  Wrap<kLayer>(driver::cuMemHostUnregister, [](auto next, void* start) {
    return NoteFree([=] { return next(start); }, Address(start));
  });
  Wrap<kLayer>(driver::cuMemCreate, [](auto next, auto* handle, size_t size, auto... rest) {
    const CUresult result = next(handle, size, rest...);
    return result == CUDA_SUCCESS ? result : NoteAllocation(result, {0, size, nullptr, true});
  });
  Wrap<kLayer>(driver::cuMemMap, [](auto next, CUdeviceptr start, size_t size, auto... rest) {
    const CUresult result = next(start, size, rest...);
    if (result == CUDA_SUCCESS && Recorder() != nullptr)
      Recorder()->memory_allocated({start, size, 0, trace::Allocation::kMapped});
    return NoteAllocation(result, {start, size, nullptr, true});
  });
  Wrap<kLayer>(driver::cuMemUnmap, [](auto next, CUdeviceptr start, size_t size) {
    const auto call = [=] { return next(start, size); };
    return RecordFree([&] { return NoteFree(call, start, size); }, {start, size});
  });
  Wrap<kLayer>(driver::cuIpcCloseMemHandle, [](auto next, CUdeviceptr start) {
    return NoteFree([=] { return next(start); }, start);
  });
  Wrap<kLayer>(driver::cuIpcOpenMemHandle, [](auto next, CUdeviceptr* start, auto... rest) {
    const CUresult result = next(start, rest...);
    if (result != CUDA_SUCCESS) return result;
    return NoteAllocation(result,
                          {*start, Memory(Pointer(*start)).size(), CurrentContext(), false});
  });
}

}  // namespace

void TrackAllocations() {
  AfterAllocations<kLayer>([](CUresult result, const NewMemory& memory) {
    static constinit std::atomic<uint64_t> numbered{0};
    const uint64_t number = memory.address != 0 ? ++numbered : 0;
    NoteAllocation(result, memory, number);
    if (number == 0 || Recorder() == nullptr) return;
    const uint64_t flags = (memory.is_on_device ? 0 : trace::Allocation::kOnHost) |
                           (memory.is_managed ? trace::Allocation::kManaged : 0);
    Recorder()->memory_allocated(
        {memory.address, memory.size, Address(memory.context), flags, /*site=*/0, number});
  });
  WrapFrees<kLayer>([](const auto& call, uint64_t address, CUstream stream) {
    // A graph's memory comes back with each launch, and so stays in the journal.
    return RecordFree([&] { return IsCaptureSeen(stream) ? call() : NoteFree(call, address); },
                      {address});
  });
  constexpr auto kUnload = [](auto next, auto code) {
    Guarded([=] { AllocationTable::OfDriver().FreeVariablesOf(code); });
    return next(code);
  };
  WrapEach<kLayer>(kUnload, driver::cuModuleUnload, driver::cuLibraryUnload);
  TrackOtherMemory();
}

void FreeAllOf(CUcontext context) noexcept {
  Guarded([=] { AllocationTable::OfDriver().FreeAllOf(context, FindSite()); });
  if (Recorder() != nullptr) Recorder()->context_ended(context);
}

}  // namespace mycudart::layers::tracker
