#include "layers/history/allocations.h"

#include <deque>
#include <map>
#include <set>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/allocations.h"
#include "layers/captures.h"
#include "layers/history/site.h"
#include "layers/memory.h"

namespace mycudart::layers::history {
namespace {

class AllocationTable {
 public:
  static AllocationTable& Get() {
    static auto* const table = new AllocationTable;
    return *table;
  }

  void Add(const NewMemory& memory, bool is_numbered) {
    const journal::Text site = FindSite();
    const std::scoped_lock lock(mutex_);
    const uint64_t number = is_numbered ? ++numbered_ : 0;
    const auto known = live_.find(memory.address);
    if (known != live_.end() && !is_numbered && known->second.entry->size >= memory.size) return;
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
    Add(memory, /*is_numbered=*/false);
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
  uint64_t numbered_ = 0;
};

CUresult NoteAllocation(CUresult result, const NewMemory& memory, bool is_numbered = false) {
  if (result == CUDA_SUCCESS && memory.size != 0)
    Guarded([&] { AllocationTable::Get().Add(memory, is_numbered); });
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

// A kernel may point into these too, though a trace gives them no number.
void WatchOtherMemory() {
  constexpr Layer kLayer = Layer::kHistory;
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
    return NoteAllocation(next(start, size, rest...), {start, size, nullptr, true});
  });
  Wrap<kLayer>(driver::cuMemUnmap, [](auto next, CUdeviceptr start, size_t size) {
    return NoteFree([=] { return next(start, size); }, start, size);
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

void WatchAllocations() {
  AfterAllocations<Layer::kHistory>([](CUresult result, const NewMemory& memory) {
    NoteAllocation(result, memory, /*is_numbered=*/true);
  });
  WrapFrees<Layer::kHistory>([](const auto& call, uint64_t address, CUstream stream) {
    // A graph's memory comes back with each launch.
    return IsCaptureSeen(stream) ? call() : NoteFree(call, address);
  });
  WatchOtherMemory();
}

void FreeVariablesOf(const void* code) noexcept {
  Guarded([=] { AllocationTable::Get().FreeVariablesOf(code); });
}

void FreeAllOf(CUcontext context) noexcept {
  Guarded([=] { AllocationTable::Get().FreeAllOf(context); });
}

}  // namespace mycudart::layers::history
