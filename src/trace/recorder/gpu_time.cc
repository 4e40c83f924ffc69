// --gpu-time: gets CUPTI's records into the recording soon, since a fault or a kill loses the rest.
//
// CUPTI hands a buffer back only when all of its work has ended, so one kernel that hangs keeps
// those before it. Forcing it loses the times of whatever still runs, and a buffer for each record
// makes a launch five times as slow. But a flush also fills in the finished records of the buffers
// that it keeps, and those are our memory. So they are read in place, with the checks of
// early_records.h.
#include <list>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "trace/recorder/activity.h"
#include "trace/recorder/cupti.h"
#include "trace/recorder/cupti_library.h"
#include "trace/recorder/recorder.h"
#include "trace/recorder/ticker.h"

namespace mycudart::recorder {
namespace {

// Room for about 1,000 kernels.
constexpr size_t kBufferSize = 256 << 10;
constexpr size_t kLent = SIZE_MAX;
constexpr std::chrono::milliseconds kFlushPeriod(100);

constinit std::atomic<bool> is_timing{false};
constinit bool reads_early = true;  // Only the thread that flushes uses it.

class Buffer {
 public:
  uint8_t* data() { return bytes_.data(); }

  void WriteFinished() {
    if (!reads_early) return;
    std::vector<RecordFields> unread;
    for (CUpti_Activity* next = last_written_;
         (next = After(next)) != nullptr && HasTimes(*next);) {
      if (const RecordFields fields = FieldsOf(*next); HasReadableName(fields)) {
        unread.push_back(fields);
      } else {
        break;
      }
    }
    const RecordBounds bounds{Recorder::Get()->settings().origin, trace::Now(), last_correlation};
    for (size_t count = early_.Believe(unread, bounds); count != 0; --count)
      WriteActivity(*(last_written_ = After(last_written_)));
  }

  // For a buffer that CUPTI has handed back, which is then as good as new. Returns how many records
  // had no times.
  size_t WriteRest() {
    CheckEarlyRecords();
    size_t untimed = 0;
    for (CUpti_Activity* next = last_written_; (next = After(next, used)) != nullptr;) {
      const bool has_times = HasTimes(*next);
      if (has_times) WriteActivity(*next);
      untimed += has_times ? 0 : 1;
    }
    std::ranges::fill(bytes_, 0);
    last_written_ = nullptr;
    early_ = {};
    return untimed;
  }

  std::atomic<size_t> used{kLent};  // As CUPTI says when it hands the buffer back.

 private:
  void CheckEarlyRecords() {
    CUpti_Activity* record = nullptr;
    for (const RecordFields& believed : early_.believed()) {
      record = After(record, used);
      if (record != nullptr && FieldsOf(*record) == believed) continue;
      if (std::exchange(reads_early, false)) {
        Log(LogLevel::kError,
            "this CUPTI has changed a record after it seemed finished, so some GPU times up to now "
            "may be wrong. From here on, a fault or a kill loses the last thousand");
      }
      return;
    }
  }

  // Null at the end, and where nothing is written yet.
  CUpti_Activity* After(CUpti_Activity* record, size_t size = kBufferSize) {
    const bool found = timing.get_next_record(data(), size, &record) == CUPTI_SUCCESS;
    return found && record->kind != CUPTI_ACTIVITY_KIND_INVALID ? record : nullptr;
  }

  // With a margin, since HasTimes may look at what only seems to be a record.
  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(kBufferSize + 1024);
  CUpti_Activity* last_written_ = nullptr;
  EarlyRecords early_;
};

// CUPTI's callbacks may hold up the program's launches, so they only lend and mark buffers. The
// thread that flushes does all the reading.
class Buffers {
 public:
  static Buffers& Get() {
    static auto* const buffers = new Buffers;
    return *buffers;
  }

  uint8_t* Lend() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) spare_.emplace_back();
    lent_.splice(lent_.end(), spare_, spare_.begin());
    lent_.back().used = kLent;
    return lent_.back().data();
  }

  void MarkReturned(const uint8_t* data, size_t used) {
    const std::scoped_lock lock(mutex_);
    const auto buffer = std::ranges::find(lent_, data, &Buffer::data);
    if (buffer != lent_.end()) buffer->used = used;
  }

  // Returns how many records had no times.
  size_t WriteRecords() {
    std::vector<std::list<Buffer>::iterator> buffers;
    std::unique_lock lock(mutex_);
    for (auto buffer = lent_.begin(); buffer != lent_.end(); ++buffer) buffers.push_back(buffer);
    lock.unlock();
    size_t untimed = 0;
    for (const auto& buffer : buffers) {
      if (buffer->used == kLent) {
        buffer->WriteFinished();
      } else {
        untimed += buffer->WriteRest();
        const std::scoped_lock again(mutex_);
        spare_.splice(spare_.end(), lent_, buffer);
      }
    }
    return untimed;
  }

 private:
  Mutex mutex_;
  std::list<Buffer> lent_;  // Or returned, and not yet read.
  std::list<Buffer> spare_;
};

void GiveBuffer(uint8_t** start, size_t* size, size_t* most_records) {
  *start = nullptr;
  Guarded([=] { *start = Buffers::Get().Lend(); });
  *size = *start != nullptr ? kBufferSize : 0;
  *most_records = 0;
}

void TakeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* start, size_t /*size*/,
                size_t used) {
  Buffers::Get().MarkReturned(start, used);
}

void Flush(uint32_t flags) {
  timing.flush(flags);
  size_t without_room = 0;
  timing.count_dropped(nullptr, 0, &without_room);
  if (const size_t dropped = without_room + Buffers::Get().WriteRecords())
    Recorder::Get()->Write(trace::Now(), trace::Dropped{dropped});
}

}  // namespace

CUptiResult StartGpuTiming() {
  timing = {CUPTI_FUNCTION(cuptiActivityFlushAll), CUPTI_FUNCTION(cuptiActivityGetNextRecord),
            CUPTI_FUNCTION(cuptiActivityGetNumDroppedRecords), CUPTI_FUNCTION(cuptiGetStreamIdEx)};
  CUptiResult result = CUPTI_FUNCTION(cuptiActivityRegisterTimestampCallback)(trace::Now);
  if (result == CUPTI_SUCCESS)
    result = CUPTI_FUNCTION(cuptiActivityRegisterCallbacks)(GiveBuffer, TakeBuffer);
  for (const CUpti_ActivityKind kind : kActivityKinds) {
    if (result == CUPTI_SUCCESS) result = CUPTI_FUNCTION(cuptiActivityEnable)(kind);
  }
  if (result != CUPTI_SUCCESS) return result;
  StartTicker(kFlushPeriod, [] { Flush(0); }, [] { Flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  is_timing = true;
  return CUPTI_SUCCESS;
}

// It takes 20 ms, which only a program with managed memory should pay.
void WatchPageFaults() {
  static constinit std::atomic<bool> has_tried{false};
  if (!is_timing || has_tried.exchange(true)) return;
  constexpr auto kScope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
  CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
      {kScope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT, 0, 1},
      {kScope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 0, 1}};
  if (CUPTI_FUNCTION(cuptiActivityConfigureUnifiedMemoryCounter)(counters, std::size(counters)) ==
      CUPTI_SUCCESS)
    CUPTI_FUNCTION(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

}  // namespace mycudart::recorder
