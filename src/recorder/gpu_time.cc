// --gpu-time: gets CUPTI's records into the recording soon, since a fault or a kill loses the rest.
//
// CUPTI hands a buffer back only when all of its work has ended, so one kernel that hangs keeps
// those before it. Forcing it loses the times of whatever still runs, and a buffer for each record
// makes a launch five times as slow. But a flush also fills in the finished records of the buffers
// that it keeps, and those are our memory. So they are read in place.
#include <map>
#include <memory>

#include "recorder/activity.h"
#include "recorder/cupti_library.h"
#include "recorder/recorder.h"
#include "recorder/ticker.h"

namespace mycudart::recorder {
namespace {

// Room for about 1,000 kernels.
constexpr size_t kBufferSize = 256 << 10;
constexpr std::chrono::milliseconds kFlushPeriod(100);

class Buffer {
 public:
  uint8_t* data() const { return bytes_.get(); }

  // A record that looks finished may be half written, and so it is left until the next time.
  void WriteFinished() {
    for (; written_ < finished_; ++written_) WriteActivity(*(last_written_ = After(last_written_)));
    for (CUpti_Activity* next = last_written_;
         (next = After(next)) != nullptr && HasTimes(*next);) {
      ++finished_;
    }
  }

  // For a buffer that CUPTI has handed back. Returns how many records had no times.
  size_t WriteRest(size_t used) {
    size_t untimed = 0;
    for (CUpti_Activity* next = last_written_; (next = After(next, used)) != nullptr;)
      HasTimes(*next) ? WriteActivity(*next) : void(++untimed);
    return untimed;
  }

 private:
  // Null at the end, and where nothing is written yet.
  CUpti_Activity* After(CUpti_Activity* record, size_t used = kBufferSize) const {
    static const auto get_next = CUPTI_FUNCTION(cuptiActivityGetNextRecord);
    const bool found = get_next(data(), used, &record) == CUPTI_SUCCESS;
    return found && record->kind != CUPTI_ACTIVITY_KIND_INVALID ? record : nullptr;
  }

  // With a margin, since HasTimes may look at what only seems to be a record.
  std::unique_ptr<uint8_t[]> bytes_ = std::make_unique<uint8_t[]>(kBufferSize + 1024);
  CUpti_Activity* last_written_ = nullptr;
  size_t written_ = 0;
  size_t finished_ = 0;
};

// Those that CUPTI has.
struct LentBuffers {
  static LentBuffers& Get() {
    static auto* const lent = new LentBuffers;
    return *lent;
  }

  std::mutex mutex;
  std::map<uint8_t*, Buffer> buffers;
};

void NoteDropped(size_t count) {
  if (count != 0) Recorder::Get()->Write(trace::Now(), trace::Dropped{count});
}

void GiveBuffer(uint8_t** start, size_t* size, size_t* most_records) {
  *start = nullptr;
  *size = *most_records = 0;
  Guarded([=] {
    Buffer buffer;
    uint8_t* data = buffer.data();
    const std::scoped_lock lock(LentBuffers::Get().mutex);
    LentBuffers::Get().buffers.emplace(data, std::move(buffer));
    *start = data;
    *size = kBufferSize;
  });
}

void TakeBuffer(CUcontext context, uint32_t stream, uint8_t* start, size_t /*size*/, size_t used) {
  Guarded([=] {
    std::unique_lock lock(LentBuffers::Get().mutex);
    auto taken = LentBuffers::Get().buffers.extract(start);
    lock.unlock();
    size_t without_room = 0;
    CUPTI_FUNCTION(cuptiActivityGetNumDroppedRecords)(context, stream, &without_room);
    NoteDropped(without_room + (taken ? taken.mapped().WriteRest(used) : 0));
  });
}

void Flush() {
  CUPTI_FUNCTION(cuptiActivityFlushAll)(0);
  const std::scoped_lock lock(LentBuffers::Get().mutex);
  for (auto& [start, buffer] : LentBuffers::Get().buffers) buffer.WriteFinished();
}

}  // namespace

CUptiResult StartGpuTiming() {
  CUptiResult result = CUPTI_FUNCTION(cuptiActivityRegisterTimestampCallback)(trace::Now);
  if (result == CUPTI_SUCCESS)
    result = CUPTI_FUNCTION(cuptiActivityRegisterCallbacks)(GiveBuffer, TakeBuffer);
  for (const CUpti_ActivityKind kind : kActivityKinds) {
    if (result == CUPTI_SUCCESS) result = CUPTI_FUNCTION(cuptiActivityEnable)(kind);
  }
  if (result != CUPTI_SUCCESS) return result;
  StartTicker(kFlushPeriod, Flush,
              [] { CUPTI_FUNCTION(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  return CUPTI_SUCCESS;
}

}  // namespace mycudart::recorder
