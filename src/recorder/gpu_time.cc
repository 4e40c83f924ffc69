// --gpu-time: CUPTI's kernel records, which it delivers in batches on a thread of its own.
#include <cstdlib>
#include <unordered_map>

#include "driver/mirror.h"
#include "recorder/cupti_library.h"
#include "recorder/recorder.h"

namespace mycudart::recorder {
namespace {

constexpr size_t kBufferSize = 1 << 20;
constexpr uint32_t kFlushMilliseconds = 1000;

class Streams {
 public:
  static Streams& Get() {
    static auto* const streams = new Streams;
    return *streams;
  }
  void Set(uint32_t id, uint64_t handle) {
    const std::scoped_lock lock(mutex_);
    handles_[id] = handle;
  }
  // A graph runs on streams of the driver's own. They get numbers that no handle has.
  uint64_t Handle(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    return handles_.try_emplace(id, uint64_t{1} << 62 | id).first->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint32_t, uint64_t> handles_;
};

// Later versions of this record only add fields.
void WriteSpan(const CUpti_ActivityKernel9& kernel) {
  Recorder& recorder = *Recorder::Get();
  const uint64_t origin = recorder.settings().origin;
  if (kernel.name == nullptr || kernel.start < origin || kernel.end < kernel.start)
    return;  // Not timed.
  const trace::KnownKernel* known = recorder.Define(kernel.name, "", {});
  if (!known->shown) return;
  recorder.Write(trace::Now(),
                 trace::GpuSpan{known->id, kernel.start - origin, kernel.end - kernel.start,
                                kernel.deviceId, Streams::Get().Handle(kernel.streamId)});
}

void GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize));
  *size = *buffer != nullptr ? kBufferSize : 0;
  *most_records = 0;
}

void TakeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                size_t used) {
  const auto next = CUPTI_FUNCTION(cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    Guarded([=] { WriteSpan(*reinterpret_cast<const CUpti_ActivityKernel9*>(record)); });
  }
  std::free(buffer);
}

}  // namespace

CUptiResult StartGpuTiming() {
  CUptiResult result = CUPTI_FUNCTION(cuptiActivityRegisterTimestampCallback)(trace::Now);
  if (result == CUPTI_SUCCESS)
    result = CUPTI_FUNCTION(cuptiActivityRegisterCallbacks)(GiveBuffer, TakeBuffer);
  if (result == CUPTI_SUCCESS)
    result = CUPTI_FUNCTION(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (result != CUPTI_SUCCESS) return result;
  static const pid_t owner = getpid();
  std::atexit([] {
    // A forked child has neither CUPTI's thread nor a GPU.
    if (getpid() == owner) CUPTI_FUNCTION(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  });
  return CUPTI_FUNCTION(cuptiActivityFlushPeriod)(kFlushMilliseconds);
}

void NoteStream(CUcontext context, CUstream stream) {
  static const auto get_id = CUPTI_FUNCTION(cuptiGetStreamIdEx);
  const bool per_thread = stream == CU_STREAM_PER_THREAD;
  uint32_t id = 0;
  if (get_id(context, per_thread ? nullptr : stream, per_thread ? 1 : 0, &id) == CUPTI_SUCCESS) {
    Streams::Get().Set(id, Address(stream));
  }
}

}  // namespace mycudart::recorder
