// The streams' ids, and the journal's table of how far each stream is known to have got.
#pragma once
#include <optional>
#include <vector>

#include "base/hash.h"
#include "driver/mirror.h"
#include "driver/streams.h"
#include "layers/devices.h"
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {

struct alignas(64) StreamRecord {
  uint32_t index() const;
  journal::Stream& entry() const { return TheJournal().streams[index()]; }
  uint64_t id() const { return Get(entry().id); }
  CUcontext context() const { return static_cast<CUcontext>(Pointer(Get(entry().context))); }

  // Whether it has launches that were not seen to finish, and whether it has any such work.
  bool HasLaunches() const { return latest >= Get(entry().finished); }
  bool HasUnfinished() const {
    return HasLaunches() || Get(entry().host_function_time) >= Get(entry().finished);
  }

  // Nothing for a stream that is gone, or is one thread's own. See KeyOf.
  std::optional<CUstream> handle() const {
    const uint64_t now = key;
    if (now == 0 || (now & 1) != 0) return std::nullopt;
    return (now & 2) != 0 ? nullptr : static_cast<CUstream>(Pointer(now));
  }

  std::atomic<uint64_t> key{0};          // 0 once the stream is gone.
  std::atomic<journal::Time> latest{0};  // Of a launch.
};

namespace internal {

inline constinit std::array<StreamRecord, std::tuple_size_v<decltype(journal::Journal::streams)>>
    stream_records;
inline constinit std::array<std::atomic<uint16_t>, 256> stream_cache{};

// A default stream's handle is the same in every context, and a per-thread one's in every thread.
inline uint64_t KeyOf(CUstream stream, CUcontext current) {
  if (!IsDefaultStream(stream)) return Address(stream);
  const uint64_t context = Address(current ?: CurrentContext());
  return stream != CU_STREAM_PER_THREAD ? context | 2
                                        : (context ^ uint64_t{ThisThread()} << 40) | 1;
}

inline std::atomic<uint16_t>& CacheSlot(uint64_t key) { return stream_cache[HashTo(8, key)]; }

inline StreamRecord* FindCached(uint64_t key) {
  StreamRecord& record = stream_records[CacheSlot(key).load(std::memory_order_acquire)];
  return record.key.load(std::memory_order_acquire) == key ? &record : nullptr;
}

[[gnu::cold]] StreamRecord& FindOrAddStream(CUstream stream, uint64_t key) noexcept;

}  // namespace internal

inline uint32_t StreamRecord::index() const { return this - internal::stream_records.data(); }

// See symbols/launch_text.h. A stream gets its id when it is made, or else when it is first used.
// It keeps it until its handle is given out again. FindStreamId gives a new stream none.
uint64_t StreamId(CUstream stream) noexcept;
std::optional<uint64_t> FindStreamId(CUstream stream) noexcept;

// For a launch. `current` is the thread's context, or null.
inline StreamRecord& UseStream(CUstream stream, CUcontext current = nullptr) {
  const uint64_t key = internal::KeyOf(stream, current);
  StreamRecord* record = internal::FindCached(key);
  return record != nullptr ? *record : internal::FindOrAddStream(stream, key);
}

// Null if nothing has been launched there.
StreamRecord* FindStream(CUstream stream);

// Launches with an earlier time have finished.
void FinishStream(const StreamRecord& stream, journal::Time time);
void FinishContext(CUcontext context, journal::Time time);

void AddHostFunction(const StreamRecord& stream, uint64_t number);

// The handle may now come to stand for another.
void ForgetContext(CUcontext context);

// The contexts that have launches that were not seen to finish, apart from those in one stream.
std::vector<CUcontext> BusyContexts(const StreamRecord* apart_from = nullptr);

}  // namespace mycudart::layers::tracker
