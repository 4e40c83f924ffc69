#include "layers/tracker/streams.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/mutex.h"
#include "driver/contexts.h"
#include "layers/tracker/wrappers.h"
#include "symbols/launch_text.h"

namespace mycudart::layers::tracker {
namespace {

constinit Mutex streams_mutex;  // For adding one, and for the ids.

// Without the first, which stands for all the rest and never finishes.
std::span<StreamRecord> StreamsInUse() {
  return std::span(internal::stream_records).first(Get(TheJournal().header.streams)).subspan(1);
}

StreamRecord* SearchStreams(uint64_t key) {
  for (StreamRecord& record : StreamsInUse()) {
    if (record.key != key) continue;
    internal::CacheSlot(key) = record.index();
    return &record;
  }
  return nullptr;
}

// Guarded by `streams_mutex`.
std::unordered_map<CUstream, uint64_t>& Ids() {
  static auto* const ids =
      new std::unordered_map<CUstream, uint64_t>{{nullptr, symbols::kLegacyStream},
                                                 {CU_STREAM_LEGACY, symbols::kLegacyStream},
                                                 {CU_STREAM_PER_THREAD, symbols::kPerThreadStream}};
  return *ids;
}

uint64_t NumberStream(CUstream stream, bool is_new) noexcept try {
  static constinit uint64_t numbered = 0;
  const std::scoped_lock lock(streams_mutex);
  const auto [entry, was_unseen] = Ids().try_emplace(stream);
  if (was_unseen || is_new) entry->second = symbols::IdOfStream(++numbered);
  return entry->second;
} catch (const std::exception&) {
  return symbols::kUnknownStream;
}

void ForgetStream(CUstream stream) {
  if (StreamRecord* record = IsDefaultStream(stream) ? nullptr : FindStream(stream))
    record->key = 0;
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

void TrackStreams() {
  constexpr auto kCreate = [](auto next, CUstream* stream, auto... options) {
    const CUresult result = next(stream, options...);
    if (result != CUDA_SUCCESS) return result;
    ForgetStream(*stream);  // An older one may have been destroyed past the layers.
    NumberStream(*stream, /*is_new=*/true);
    return result;
  };
  WrapEach<kLayer>(kCreate, driver::cuStreamCreate, driver::cuStreamCreateWithPriority,
                   driver::cuGreenCtxStreamCreate);
  Wrap<kLayer>(driver::cuStreamDestroy, [](auto next, CUstream stream) {
    ForgetStream(stream);
    return next(stream);
  });
}

std::optional<uint64_t> FindStreamId(CUstream stream) noexcept try {
  const std::scoped_lock lock(streams_mutex);
  const auto found = Ids().find(stream);
  return found != Ids().end() ? std::optional(found->second) : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

uint64_t StreamId(CUstream stream) noexcept { return NumberStream(stream, /*is_new=*/false); }

StreamRecord& internal::FindOrAddStream(CUstream stream, uint64_t key) noexcept try {
  static constinit thread_local uint64_t found_no_room = 0;
  if (key == found_no_room) return stream_records[0];
  if (StreamRecord* record = SearchStreams(key)) return *record;
  CUcontext context = IsDefaultStream(stream) ? CurrentContext() : nullptr;
  if (!IsDefaultStream(stream)) GetStreamContext(stream, &context).IgnoreError();
  const uint64_t id = StreamId(stream);

  const std::scoped_lock lock(streams_mutex);
  if (StreamRecord* record = SearchStreams(key)) return *record;
  StreamRecord* record = TakeRecord();
  if (record == nullptr) {
    found_no_room = key;
    return stream_records[0];
  }
  Put(record->entry().id, id);
  Put(record->entry().context, Address(context));
  FinishStream(*record, Now());
  record->key = key;
  return *record;
} catch (const std::exception&) {
  return stream_records[0];
}

StreamRecord* FindStream(CUstream stream) {
  const uint64_t key = internal::KeyOf(stream, nullptr);
  return internal::FindCached(key) ?: SearchStreams(key);
}

void FinishStream(const StreamRecord& stream, journal::Time time) {
  const std::atomic_ref finished(stream.entry().finished);
  journal::Time before = finished;
  while (stream.index() != 0 && before < time && !finished.compare_exchange_weak(before, time)) {
  }
}

void FinishContext(CUcontext context, journal::Time time) {
  for (const StreamRecord& record : StreamsInUse()) {
    if (record.context() == context) FinishStream(record, time);
  }
}

void AddHostFunction(const StreamRecord& stream, uint64_t number) {
  if (stream.index() == 0) return;
  Put(stream.entry().host_function, number);
  Put(stream.entry().host_function_time, Now());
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
    if (&record == apart_from || record.context() == nullptr || !record.HasLaunches()) continue;
    if (std::ranges::count(contexts, record.context()) == 0) contexts.push_back(record.context());
  }
  return contexts;
}

}  // namespace mycudart::layers::tracker
