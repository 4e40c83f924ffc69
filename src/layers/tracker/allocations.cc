#include "layers/tracker/allocations.h"

#include <deque>
#include <map>
#include <set>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/allocations.h"
#include "layers/captures.h"
#include "layers/memory.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/site.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

class AllocationTable {
 public:
  static AllocationTable& Get() {
    static auto* const table = new AllocationTable;
    return *table;
  }

  void Add(const NewMemory& memory, uint64_t number = 0) {
    const journal::Text site = FindSite();
    const std::scoped_lock lock(mutex_);
    const auto known = live_.find(memory.address);
    if (known != live_.end() && number == 0 && known->second.entry->size >= memory.size) return;
    if (known != live_.end()) Free(known, Tick(), 0);
    journal::Allocation* entry = TakeEntry();
    if (entry == nullptr) return;
    Put(entry->size, 0);
    journal::Overwrite(*entry,
                       {memory.address, 0, number, Tick(), 0, site, 0, memory.is_on_device});
    Put(entry->size, memory.size);
    live_[memory.address] = {entry, memory.context};
  }

  // Those that start in the range. `began` is from before the driver's call, since another thread
  // may be given the address at once.
  void Free(uint64_t address, size_t size, journal::Time began) {
    const journal::Text site = FindSite();
    const std::scoped_lock lock(mutex_);
    for (auto it = live_.lower_bound(address); it != live_.end() && it->first - address < size;)
      it = it->second.entry->allocated <= began ? Free(it, Tick(), site) : std::next(it);
  }

  void FreeAllOf(CUcontext context) {
    const journal::Text site = FindSite();
    const std::scoped_lock lock(mutex_);
    for (auto it = live_.begin(); it != live_.end();)
      it = it->second.context == context ? Free(it, Tick(), site) : std::next(it);
  }

  // A variable goes with its module or library.
  void AddVariable(const NewMemory& memory, const void* code) {
    Add(memory);
    const std::scoped_lock lock(mutex_);
    variables_.emplace(Address(code), memory.address);
  }

  void FreeVariablesOf(const void* code) {
    const std::scoped_lock lock(mutex_);
    auto it = variables_.lower_bound({Address(code), 0});
    for (; it != variables_.end() && it->first == Address(code); it = variables_.erase(it)) {
      const auto live = live_.find(it->second);
      if (live != live_.end() && live->second.entry->number == 0) Free(live, Tick(), 0);
    }
  }

 private:
  static constexpr size_t kFreedKept = 1024;

  struct Live {
    journal::Allocation* entry;
    CUcontext context;
  };
  using Iterator = std::map<uint64_t, Live>::iterator;

  Iterator Free(Iterator live, journal::Time time, journal::Text site) {
    Put(live->second.entry->free_site, site);
    Put(live->second.entry->freed, time);
    freed_.push_back(live->second.entry - TheJournal().allocations.data());
    return live_.erase(live);
  }

  journal::Allocation* TakeEntry() {
    journal::Journal& journal = TheJournal();
    const uint64_t used = journal::Get(journal.header.allocations);
    if (freed_.size() <= kFreedKept && used < journal.allocations.size()) {
      Put(journal.header.allocations, used + 1);
      return &journal.allocations[used];
    }
    if (freed_.empty()) {
      journal::Increment(journal.header.lost_allocations);
      return nullptr;
    }
    journal::Allocation* oldest = &journal.allocations[freed_.front()];
    freed_.pop_front();
    return oldest;
  }

  Mutex mutex_;
  std::map<uint64_t, Live> live_;
  std::deque<uint32_t> freed_;                         // Indices of entries, the oldest first.
  std::set<std::pair<uint64_t, uint64_t>> variables_;  // Handles of code, and addresses.
};

CUresult NoteAllocation(CUresult result, const NewMemory& memory, uint64_t number = 0) {
  if (result == CUDA_SUCCESS && memory.size != 0)
    Guarded([&] { AllocationTable::Get().Add(memory, number); });
  // Allocators free their caches and try again.
  journal::Shortage& shortage = TheJournal().header.shortage;
  if (memory.is_on_device && result == CUDA_ERROR_OUT_OF_MEMORY) {
    Put(shortage.size, memory.size);
    Put(shortage.site, FindSite());
    Put(shortage.time, Tick());
  } else if (memory.is_on_device && result == CUDA_SUCCESS && memory.size >= Get(shortage.size)) {
    Put(shortage.time, 0);
  }
  return result;
}

CUresult NoteFree(const auto& call, uint64_t address, size_t size = 1) {
  const journal::Time began = Now();
  const CUresult result = call();
  if (result == CUDA_SUCCESS) Guarded([&] { AllocationTable::Get().Free(address, size, began); });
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
      Guarded([=] { AllocationTable::Get().AddVariable({*address, *size, nullptr, false}, code); });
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
    const uint64_t flags = memory.is_on_device ? 0 : trace::Allocation::kOnHost;
    Recorder()->memory_allocated(
        {memory.address, memory.size, Address(memory.context), flags, /*site=*/0, number});
  });
  WrapFrees<kLayer>([](const auto& call, uint64_t address, CUstream stream) {
    // A graph's memory comes back with each launch, and so stays in the journal.
    return RecordFree([&] { return IsCaptureSeen(stream) ? call() : NoteFree(call, address); },
                      {address});
  });
  constexpr auto kUnload = [](auto next, auto code) {
    Guarded([=] { AllocationTable::Get().FreeVariablesOf(code); });
    return next(code);
  };
  WrapEach<kLayer>(kUnload, driver::cuModuleUnload, driver::cuLibraryUnload);
  TrackOtherMemory();
}

void FreeAllOf(CUcontext context) noexcept {
  Guarded([=] { AllocationTable::Get().FreeAllOf(context); });
  if (Recorder() != nullptr) Recorder()->context_ended(context);
}

}  // namespace mycudart::layers::tracker
