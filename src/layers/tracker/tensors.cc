#include "layers/tracker/tensors.h"

#include "base/guarded.h"
#include "dl/dynamic_section.h"
#include "dl/loaded_object.h"
#include "driver/mirror.h"
#include "layers/tracker/allocation_table.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/shortage.h"
#include "layers/tracker/site.h"

namespace mycudart::layers::tracker {
namespace {

constexpr const char* kAllocatorsFile = "libc10_cuda.so";

// c10::reportMemoryUsageToProfiler and c10::reportOutOfMemoryToProfiler. The names pin their types.
constexpr const char* kReportUsage = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kReportShortage = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

struct TorchDevice {
  int8_t type;
  int8_t index;
};

constinit std::atomic<void (*)(void*, int64_t, size_t, size_t, TorchDevice)> report_usage{nullptr};
constinit std::atomic<void (*)(int64_t, size_t, size_t, TorchDevice)> report_shortage{nullptr};

// `size` is 0 for one that is freed.
void NoteTensor(uint64_t address, size_t size) {
  if (Recorder() != nullptr) Recorder()->tensor_changed(address, size);
  if (!IsDebugging()) return;
  AllocationTable& tensors = AllocationTable::OfTensors();
  if (size == 0) return tensors.Free(address, 1, Now(), /*site=*/0);
  tensors.Add(
      {.address = address, .size = size, .site = FindSite(), .kind = journal::Allocation::kTensor},
      nullptr);
  NoteSupply(size);
}

void ReportUsage(void* address, int64_t change, size_t used, size_t cached, TorchDevice device) {
  if (!IsForkedChild())
    Guarded([=] { NoteTensor(Address(address), std::max<int64_t>(change, 0)); });
  report_usage.load()(address, change, used, cached, device);
}

// Under a memory fraction, the driver has not been asked.
void ReportShortage(int64_t size, size_t used, size_t cached, TorchDevice device) {
  if (!IsForkedChild()) NoteShortage(size);
  report_shortage.load()(size, used, cached, device);
}

template <typename Function>
void Intercept(const dl_phdr_info& allocator, const char* name, std::atomic<Function>& original,
               Function ours) {
  original = reinterpret_cast<Function>(FindSymbolIn(kAllocatorsFile, name));
  DynamicSection(allocator).ForEachSlot([&](std::string_view imported, void** slot) {
    if (imported == name && original != nullptr)
      Rebind(allocator, slot, reinterpret_cast<void*>(ours));
  });
}

}  // namespace

void WatchTensors() {
  static constinit std::atomic<bool> has_begun{false};
  const bool is_wanted = IsDebugging() || (Recorder() != nullptr && Recorder()->wants_gpu_times);
  if (has_begun || !is_wanted) return;
  const std::optional<dl_phdr_info> allocator = FindObjectNamed(kAllocatorsFile);
  if (!allocator || has_begun.exchange(true)) return;
  Intercept(*allocator, kReportUsage, report_usage, &ReportUsage);
  Intercept(*allocator, kReportShortage, report_shortage, &ReportShortage);
}

}  // namespace mycudart::layers::tracker
