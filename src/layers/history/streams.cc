#include "layers/history/streams.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/mutex.h"
#include "driver/contexts.h"

namespace mycudart::layers::history {
namespace {

constinit Mutex streams_mutex;  // For adding one.

// Without the first, which stands for all the rest and never finishes.
std::span<StreamRecord> StreamsInUse() {
  return std::span(internal::stream_records).first(Get(TheJournal().header.streams)).subspan(1);
}

journal::Stream& EntryOf(const StreamRecord& record) {
  return TheJournal().streams[record.index()];
}

StreamRecord* SearchStreams(uint64_t key) {
  for (StreamRecord& record : StreamsInUse()) {
    if (record.key != key) continue;
    internal::CacheSlot(key) = record.index();
    return &record;
  }
  return nullptr;
}

// A trace numbers handles as they are first launched into.
uint64_t NumberStream(CUstream stream) {
  if (IsDefaultStream(stream)) return IsLegacyStream(stream) ? 0 : journal::Stream::kPerThread;
  static auto* const numbers = new std::unordered_map<CUstream, uint64_t>;
  return numbers->try_emplace(stream, numbers->size() + 1).first->second;
}

// That of a stream that is gone, or else a new one, or else that of an idle stream.
StreamRecord* TakeRecord() {
  const std::span<StreamRecord> used = StreamsInUse();
  const bool is_full = used.size() + 1 == internal::stream_records.size();
  for (StreamRecord& record : used) {
    if ((is_full || record.key == 0) && !record.HasUnfinished()) return &record;
  }
  if (is_full) return nullptr;
  Put(TheJournal().header.streams, used.size() + 2);
  return &internal::stream_records[used.size() + 1];
}

}  // namespace

StreamRecord& internal::FindOrAddStream(CUstream stream, uint64_t key) noexcept try {
  static constinit thread_local uint64_t found_no_room = 0;
  if (key == found_no_room) return stream_records[0];
  if (StreamRecord* record = SearchStreams(key)) return *record;
  CUcontext context = IsDefaultStream(stream) ? CurrentContext() : nullptr;
  if (!IsDefaultStream(stream)) GetStreamContext(stream, &context).IgnoreError();

  const std::scoped_lock lock(streams_mutex);
  if (StreamRecord* record = SearchStreams(key)) return *record;
  const uint64_t number = NumberStream(stream);
  StreamRecord* record = TakeRecord();
  if (record == nullptr) {
    found_no_room = key;
    return stream_records[0];
  }
  Put(EntryOf(*record).number, number);
  Put(EntryOf(*record).context, Address(context));
  FinishStream(*record, Now());
  record->key = key;
  return *record;
} catch (const std::bad_alloc&) {
  return stream_records[0];
}

StreamRecord* FindStream(CUstream stream) {
  const uint64_t key = internal::KeyOf(stream, nullptr);
  return internal::FindCached(key) ?: SearchStreams(key);
}

void FinishStream(const StreamRecord& stream, journal::Time time) {
  const std::atomic_ref finished(EntryOf(stream).finished);
  journal::Time before = finished;
  while (stream.index() != 0 && before < time && !finished.compare_exchange_weak(before, time)) {
  }
}

void FinishContext(CUcontext context, journal::Time time) {
  for (const StreamRecord& record : StreamsInUse()) {
    if (record.context() == context) FinishStream(record, time);
  }
}

void ForgetStream(CUstream stream) {
  if (StreamRecord* record = IsDefaultStream(stream) ? nullptr : FindStream(stream))
    record->key = 0;
}

void ForgetContext(CUcontext context) {
  // After a fault, `mycudart debug` may be yet to read the suspects.
  if (!IsDebugging() || Get(TheJournal().header.fault) == 0) FinishContext(context, Tick());
  for (StreamRecord& record : StreamsInUse()) {
    if (record.context() == context) record.key = 0;
  }
}

std::vector<CUcontext> BusyContexts(const StreamRecord* apart_from) {
  std::vector<CUcontext> contexts;
  for (const StreamRecord& record : StreamsInUse()) {
    if (&record == apart_from || record.context() == nullptr || !record.HasUnfinished()) continue;
    if (std::ranges::count(contexts, record.context()) == 0) contexts.push_back(record.context());
  }
  return contexts;
}

}  // namespace mycudart::layers::history
