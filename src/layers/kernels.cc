#include "layers/kernels.h"

#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "base/guarded.h"
#include "base/mutex.h"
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

std::span<KernelRecord::OnDevice> OnDevices(const KernelRecord& record) {
  KernelRecord::OnDevice* first = record.on_device.Get();
  return {first, first != nullptr ? static_cast<size_t>(DeviceCount()) : 0};
}

void ForgetDescription(KernelRecord& record) {
  record.described = false;
  record.context = nullptr;
  record.was_launched = false;
  for (KernelRecord::OnDevice& here : OnDevices(record)) here.image = nullptr;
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
    KernelRecord& record = FindOrAdd(handle);
    if (record.name.exchange(kept_name) != kept_name) ForgetDescription(record);
    // Even under the same name, it may be another kernel with other parameters.
    for (KernelRecord::OnDevice& here : OnDevices(record)) here.traced = nullptr;
    record.journal_text = 0;
    record.has_escaped = false;
    record.has_assertions = record.is_librarys = -1;
    record.in_library = in_library;
    record.checked_at = checked_at;
    return record;
  }

  void NoteLibraryKernel(CUfunction handle) {
    const std::scoped_lock lock(mutex_);
    FindOrAdd(handle).in_library = true;
  }

  void Remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = records_.find(handle);
    if (found == records_.end()) return;
    found->second.checked_at = 0;
    ForgetDescription(found->second);
    Records::node_type& spare = spare_.emplace_back();
    spare = records_.extract(found);
  }

  const char* Intern(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    const auto found = texts_.find(text);
    return (found != texts_.end() ? found : texts_.emplace(text).first)->c_str();
  }

 private:
  using Records = std::unordered_map<const void*, KernelRecord>;

  KernelRecord& FindOrAdd(CUfunction handle) {
    if (!spare_.empty() && !records_.contains(handle)) {
      spare_.back().key() = handle;
      records_.insert(std::move(spare_.back()));
      spare_.pop_back();
    }
    KernelRecord& record = records_[handle];
    record.handle = handle;
    return record;
  }

  Mutex mutex_;
  Records records_;
  std::vector<Records::node_type> spare_;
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
  AfterEnumerations<kLayer>([]<typename Handle>(Handle handle, auto /*code*/) {
    if constexpr (std::is_same_v<Handle, CUkernel>)
      Guarded([=] { KernelTable::Get().NoteLibraryKernel(reinterpret_cast<CUfunction>(handle)); });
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
  record.fat_binary = description.fat_binary;
  record.described = true;
}

void ForgetKernel(const void* handle) { KernelTable::Get().Remove(handle); }

Status GetAttribute(Below below, const KernelRecord& kernel, int device, CUfunction_attribute name,
                    int* value) {
  CUfunction handle = kernel.handle;
  if (!kernel.in_library) return below(driver::cuFuncGetAttribute, value, name, handle);
  return below(driver::cuKernelGetAttribute, value, name, reinterpret_cast<CUkernel>(handle),
               device);
}

// Before CUDA 13.2 the driver has no call for their number: it refuses the index after the last.
std::optional<std::vector<image::Parameter>> GetParameters(Below below, const KernelRecord& kernel,
                                                           size_t count) {
  CUfunction handle = kernel.handle;
  std::vector<image::Parameter> parameters;
  while (parameters.size() < count) {
    size_t offset = 0;
    size_t size = 0;
    const Status status =
        kernel.in_library
            ? below(driver::cuKernelGetParamInfo, reinterpret_cast<CUkernel>(handle),
                    parameters.size(), &offset, &size)
            : below(driver::cuFuncGetParamInfo, handle, parameters.size(), &offset, &size);
    if (status == cudaErrorInvalidValue) return parameters;
    if (!status.ok()) return std::nullopt;
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  return parameters;
}

}  // namespace mycudart::layers
