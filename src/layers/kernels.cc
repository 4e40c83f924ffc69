#include "layers/kernels.h"

#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "base/guarded.h"
#include "layers/families.h"

namespace mycudart::layers {
namespace {

// After an unload, any handle may come to stand for another kernel.
constinit std::atomic<uint64_t> unloads{1};

void CountUnload() {
  ++unloads;
  for (std::atomic<KernelRecord*>& slot : internal::kernel_cache) {
    if (slot != nullptr) slot = nullptr;
  }
}

// Without the shim, only our runtime's kernels are sure to be unloaded through the layers.
bool IsCurrent(const KernelRecord& record) {
  return record.checked_at == unloads && (record.described || SeesAllCalls());
}

// Its lock is never held across a call into the driver.
class KernelTable {
 public:
  static KernelTable& Get() {
    static auto* const table = new KernelTable;
    return *table;
  }

  KernelRecord* Find(CUfunction handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = records_.find(handle);
    return found != records_.end() ? &found->second : nullptr;
  }

  // `checked_at` is the count of unloads from before the driver gave the name.
  KernelRecord& Update(CUfunction handle, const char* name, bool in_library, uint64_t checked_at) {
    const char* kept_name = Intern(name);
    const std::scoped_lock lock(mutex_);
    KernelRecord& record = records_.try_emplace(handle, handle).first->second;
    const bool renamed = record.name.exchange(kept_name) != kept_name;
    if (renamed) {
      record.described = false;
      record.context = nullptr;
    }
    // Even under the same name, it may be another kernel with other parameters.
    KernelRecord::OnDevice* on_device = record.on_device.Get();
    for (int device = 0; on_device != nullptr && device < DeviceCount(); ++device) {
      on_device[device].traced = nullptr;
      if (renamed) on_device[device].image = nullptr;
    }
    record.in_library = in_library;
    record.checked_at = checked_at;
    return record;
  }

  void NoteLibraryKernel(CUfunction handle) {
    const std::scoped_lock lock(mutex_);
    records_.try_emplace(handle, handle).first->second.in_library = true;
  }

  const char* Intern(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    const auto found = texts_.find(text);
    return (found != texts_.end() ? found : texts_.emplace(text).first)->c_str();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<CUfunction, KernelRecord> records_;
  std::set<std::string, std::less<>> texts_;
};

KernelRecord* AskDriver(CUfunction handle, bool in_library) {
  const uint64_t checked_at = unloads;
  const char* name = nullptr;
  const Status status = in_library
                            ? driver::cuKernelGetName(&name, reinterpret_cast<CUkernel>(handle))
                            : driver::cuFuncGetName(&name, handle);
  return status.ok() ? &KernelTable::Get().Update(handle, name, in_library, checked_at) : nullptr;
}

}  // namespace

KernelRecord::OnDevice& KernelRecord::On(int device) {
  return on_device.GetOrCreate(DeviceCount())[device];
}

void WatchKernels() {
  constexpr Layer kLayer = Layer::kKernels;
  constexpr auto kByName = []<typename Handle>(auto next, Handle* handle, auto code,
                                               const char* name) {
    const CUresult result = next(handle, code, name);
    if (result != CUDA_SUCCESS) return result;
    Guarded([=] {
      KernelTable::Get().Update(reinterpret_cast<CUfunction>(*handle), name,
                                std::is_same_v<Handle, CUkernel>, unloads);
    });
    return result;
  };
  Wrap<kLayer>(driver::cuModuleGetFunction, kByName);
  Wrap<kLayer>(driver::cuLibraryGetKernel, kByName);
  // Of these only the kind is kept, since few will be launched.
  Wrap<kLayer>(driver::cuLibraryEnumerateKernels, [](auto next, CUkernel* kernels, unsigned room,
                                                     CUlibrary library) {
    const CUresult result = next(kernels, room, library);
    unsigned count = 0;
    if (result != CUDA_SUCCESS || !driver::cuLibraryGetKernelCount(&count, library).ok())
      return result;
    Guarded([=] {
      for (CUkernel kernel : std::span(kernels, std::min(room, count)))
        KernelTable::Get().NoteLibraryKernel(reinterpret_cast<CUfunction>(kernel));
    });
    return result;
  });
  WrapUnloads<kLayer>([](const auto& call) {
    CountUnload();  // Another thread may be given a handle again before the call has returned.
    const CUresult result = call();
    CountUnload();
    return result;
  });
}

// No call tells a CUkernel from a CUfunction but by failing, which NVIDIA's tools would report.
// So the kind that the handle had is tried first.
KernelRecord* internal::SearchKernelRecords(CUfunction handle) noexcept try {
  if (handle == nullptr) return nullptr;
  KernelRecord* record = KernelTable::Get().Find(handle);
  // A driver before CUDA 12.3 cannot be asked, so the name by which it was sought has to do.
  if (record != nullptr && driver::Version() < 12030) {
    record->checked_at = unloads.load();
  } else if (record == nullptr || !IsCurrent(*record)) {
    const bool in_library = record != nullptr && record->in_library;
    record = AskDriver(handle, in_library) ?: AskDriver(handle, !in_library);
  }
  if (record != nullptr && IsCurrent(*record)) {
    CacheSlot(handle) = record;
    if (!IsCurrent(*record)) CacheSlot(handle) = nullptr;  // An unload has come in between.
  }
  return record;
} catch (const std::exception&) {
  return nullptr;
}

void KeepDescription(const KernelDescription& description) {
  KernelTable& table = KernelTable::Get();
  KernelRecord& record =
      table.Update(description.handle, description.name, description.context == nullptr, unloads);
  record.On(description.device).image = table.Intern(description.image);
  record.context = description.context;
  record.launches_kernels = description.launches_kernels;
  record.described = true;
}

// Before CUDA 13.2 the driver has no call for their number: it refuses the index after the last.
std::optional<std::vector<image::Parameter>> GetParameters(const KernelRecord& kernel) {
  std::vector<image::Parameter> parameters;
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const Status status =
        kernel.in_library
            ? driver::cuKernelGetParamInfo(reinterpret_cast<CUkernel>(kernel.handle),
                                           parameters.size(), &offset, &size)
            : driver::cuFuncGetParamInfo(kernel.handle, parameters.size(), &offset, &size);
    if (status == cudaErrorInvalidValue) return parameters;
    if (!status.ok()) return std::nullopt;
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
}

}  // namespace mycudart::layers
