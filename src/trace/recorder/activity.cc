#include "trace/recorder/activity.h"

#include <unordered_map>
#include <unordered_set>

#include "base/mutex.h"
#include "dl/mapping.h"
#include "driver/mirror.h"
#include "symbols/launch_text.h"
#include "trace/recorder/cupti_library.h"
#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

// The tracker's ids of streams, by CUPTI's.
class Streams {
 public:
  static Streams& Get() {
    static auto* const streams = new Streams;
    return *streams;
  }

  void Set(uint32_t cuptis, uint64_t ours) {
    const std::scoped_lock lock(mutex_);
    ids_[cuptis] = ours;
  }

  uint64_t Find(uint32_t cuptis) {
    const std::scoped_lock lock(mutex_);
    return ids_.try_emplace(cuptis, symbols::kDriversStream + cuptis).first->second;
  }

 private:
  Mutex mutex_;
  std::unordered_map<uint32_t, uint64_t> ids_;
};

// What is taken from a CUpti_ActivityUnifiedMemoryCounter3.
struct FaultActivity {
  uint64_t start;
  uint64_t end;
  uint64_t address;
  bool is_hosts;
};

FaultActivity FaultOf(const CUpti_ActivityUnifiedMemoryCounter3& counter) {
  const bool is_hosts =
      counter.counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
  return {counter.start, is_hosts ? counter.start : counter.end, counter.address, is_hosts};
}

// Later versions of these structs only add fields.
void VisitActivity(const CUpti_Activity& activity, const auto& visit) {
  const void* bytes = &activity;
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return visit(*static_cast<const CUpti_ActivityKernel9*>(bytes));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return visit(*static_cast<const CUpti_ActivityMemcpy6*>(bytes));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return visit(*static_cast<const CUpti_ActivityMemcpyPtoP4*>(bytes));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return visit(*static_cast<const CUpti_ActivityMemset4*>(bytes));
    case CUPTI_ACTIVITY_KIND_JIT:
      return visit(*static_cast<const CUpti_ActivityJit2*>(bytes));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return visit(FaultOf(*static_cast<const CUpti_ActivityUnifiedMemoryCounter3*>(bytes)));
    default:
      return;
  }
}

uint64_t PlaceOf(unsigned kind) {
  using enum trace::Transfer::Place;
  constexpr std::array kPlaces = {kUnknown, kPageable, kPinned, kDevice,
                                  kArray,   kManaged,  kDevice, kManaged};
  static_assert(CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC == kPlaces.size() - 1);
  return kind < kPlaces.size() ? kPlaces[kind] : kUnknown;
}

void WriteWork(const trace::GpuWork& work, const CUpti_ActivityKernel9& kernel) {
  Recorder& recorder = *Recorder::Get();
  // Much quicker than Define, for names of hundreds of characters. One thread at a time comes here.
  static auto* const by_name = new std::unordered_map<std::string_view, const trace::KnownKernel*>;
  const std::string_view name = kernel.name ?: "(unknown kernel)";
  auto entry = by_name->find(name);
  if (entry == by_name->end())
    entry = by_name->emplace(*new std::string(name), recorder.Define(name, "", {})).first;
  const trace::KnownKernel* known = entry->second;
  if (known->shown) recorder.Write(trace::Now(), trace::GpuSpan{work, known->id});
}

void WriteWork(const trace::GpuWork& work, const CUpti_ActivityMemset4& memset) {
  const trace::Transfer transfer{memset.bytes, trace::Transfer::kValue, PlaceOf(memset.memoryKind)};
  Recorder::Get()->Write(trace::Now(), trace::GpuTransfer{work, transfer});
}

void WriteWork(const trace::GpuWork& work, const auto& copy) {
  const trace::Transfer transfer{copy.bytes, PlaceOf(copy.srcKind), PlaceOf(copy.dstKind)};
  Recorder::Get()->Write(trace::Now(), trace::GpuTransfer{work, transfer});
}

}  // namespace

bool HasTimes(const CUpti_Activity& activity) {
  bool has_times = false;
  VisitActivity(activity, [&](const auto& some) {
    has_times = some.start >= Recorder::Get()->settings().origin && some.end >= some.start;
  });
  return has_times;
}

RecordFields FieldsOf(const CUpti_Activity& activity) {
  RecordFields fields{.kind = activity.kind};
  VisitActivity(activity, [&]<typename Activity>(const Activity& some) {
    fields.start = some.start;
    fields.end = some.end;
    if constexpr (std::is_same_v<Activity, FaultActivity>) {
      std::tie(fields.subject, fields.places) = std::tuple(some.address, some.is_hosts);
    } else if constexpr (!std::is_same_v<Activity, CUpti_ActivityJit2>) {
      std::tie(fields.correlation, fields.device, fields.stream, fields.graph) =
          std::tuple(some.correlationId, some.deviceId, some.streamId, some.graphId);
    }
    if constexpr (requires { some.name; }) fields.subject = Address(some.name);
    if constexpr (requires { some.bytes; }) fields.subject = some.bytes;
    if constexpr (requires { some.srcKind; }) fields.places = some.srcKind << 8 | some.dstKind;
    if constexpr (requires { some.memoryKind; }) fields.places = some.memoryKind;
  });
  return fields;
}

bool HasReadableName(const RecordFields& record) {
  // CUPTI keeps one copy of each. One thread at a time comes here.
  static auto* const checked = new std::unordered_set<uint64_t>;
  if (record.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || checked->contains(record.subject))
    return true;
  const std::span<const char> bytes = FindMapping(Pointer(record.subject)).readable;
  return std::ranges::find(bytes, '\0') != bytes.end() && checked->insert(record.subject).second;
}

void WriteActivity(const CUpti_Activity& activity) {
  VisitActivity(activity, []<typename Activity>(const Activity& some) {
    Recorder& recorder = *Recorder::Get();
    const uint64_t start = some.start - recorder.settings().origin;
    if constexpr (std::is_same_v<Activity, CUpti_ActivityJit2>) {
      if (some.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE)
        recorder.Write(trace::Now(), trace::Compilation{start, some.end - some.start});
    } else if constexpr (std::is_same_v<Activity, FaultActivity>) {
      if (recorder.IsInWindow(trace::Now()))
        recorder.Write(trace::Now(),
                       trace::PageFault{start, some.end - some.start, some.address, some.is_hosts});
    } else if (recorder.IsInWindow(trace::Now(), some.correlationId)) {
      WriteWork({start, some.end - some.start, some.deviceId, Streams::Get().Find(some.streamId),
                 some.correlationId, some.graphId != 0},
                some);
    }
  });
}

void NoteStream(CUcontext context, trace::Stream stream) {
  const bool per_thread = stream.handle == CU_STREAM_PER_THREAD;
  uint32_t id = 0;
  if (timing.get_stream_id(context, per_thread ? nullptr : stream.handle, per_thread ? 1 : 0,
                           &id) == CUPTI_SUCCESS) {
    Streams::Get().Set(id, stream.id);
  }
}

}  // namespace mycudart::recorder
