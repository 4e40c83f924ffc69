#include "layers/tracker/waits.h"

#include "base/hash.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/tracker/calls.h"
#include "layers/tracker/dump_probe.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

// Makes a call that waits for `stream` of `context`, and then `finish`, unless a fault may be
// pending.
CUresult Wait(const auto& call, CUcontext context, std::optional<CUstream> stream,
              const auto& finish) {
  const CUresult result = call();
  if (result != CUDA_SUCCESS) return result;
  const Status probed = !IsDebugging() ? Status(cudaSuccess)
                        : stream       ? ProbeIdleStream(context, *stream)
                                       : Status(cudaErrorNotReady);
  if (probed.ok()) finish();
  return IsDeviceFault(probed) ? probed.result() : result;
}

CUresult WaitForContext(const auto& call, CUcontext context) {
  NoteAwaited(0, Address(context));
  const journal::Time began = Tick();
  return Wait(call, context, CUstream{}, [=] { FinishContext(context, began); });
}

// Where and when an event was last recorded. Events that share a slot displace each other.
class EventMark {
 public:
  static EventMark& Of(CUevent event) {
    static constinit std::array<EventMark, 1024> marks;
    return marks[HashTo(10, Address(event))];
  }

  void Set(CUevent event, uint32_t stream, journal::Time time) {
    const uint64_t value = time * kStreams + stream;
    value_.store(value, std::memory_order_relaxed);
    check_.store(value ^ Address(event), std::memory_order_relaxed);
  }
  void Clear() { check_.store(0, std::memory_order_relaxed); }

  // The stream is null if the mark is another event's, or is being written.
  std::pair<const StreamRecord*, journal::Time> Find(CUevent event) const {
    const uint64_t value = value_.load(std::memory_order_relaxed);
    const uint64_t check = check_.load(std::memory_order_relaxed);
    if (check == 0 || (check ^ value) != Address(event)) return {};
    return {&internal::stream_records[value % kStreams], value / kStreams};
  }

 private:
  static constexpr size_t kStreams = internal::stream_records.size();
  std::atomic<uint64_t> value_{0};
  std::atomic<uint64_t> check_{0};
};

void TrackEvents() {
  constexpr auto kRecord = [](auto next, auto meant, CUevent event, CUstream stream,
                              auto... flags) {
    EventMark::Of(event).Clear();
    const StreamRecord* record = FindStream(meant(stream));
    if (record == nullptr || !record->HasUnfinished() || IsCaptureSeen(meant(stream)))
      return next(event, stream, flags...);
    const journal::Time began = Tick();
    const CUresult result = next(event, stream, flags...);
    if (result == CUDA_SUCCESS) EventMark::Of(event).Set(event, record->index(), began);
    return result;
  };
  WrapTwins<kLayer>(driver::cuEventRecord, driver::cuEventRecord_ptsz, kRecord);
  WrapTwins<kLayer>(driver::cuEventRecordWithFlags, driver::cuEventRecordWithFlags_ptsz, kRecord);
  constexpr auto kWait = [](auto next, CUevent event) {
    const auto mark = EventMark::Of(event).Find(event);
    const StreamRecord* record = mark.first;
    if (record == nullptr || !record->HasUnfinished()) return next(event);
    return Wait([=] { return next(event); }, record->context(), record->handle(),
                [=] { FinishStream(*record, mark.second); });
  };
  WrapEach<kLayer>(kWait, driver::cuEventSynchronize, driver::cuEventQuery);
  Wrap<kLayer>(driver::cuEventDestroy, [](auto next, CUevent event) {
    EventMark::Of(event).Clear();
    return next(event);
  });
}

}  // namespace

CUresult WaitForStream(absl::FunctionRef<CUresult()> call, CUstream stream) {
  const StreamRecord* record = FindStream(stream);
  if (record == nullptr || !record->HasUnfinished()) return call();
  NoteAwaited(record->index(), 0);
  const journal::Time began = Tick();
  return Wait(call, record->context(), stream, [=] { FinishStream(*record, began); });
}

void TrackWaits() {
  constexpr auto kStream = [](auto next, auto meant, CUstream stream) {
    if (Recorder() != nullptr) this_call.stream = meant(stream);
    return WaitForStream([=] { return next(stream); }, meant(stream));
  };
  WrapTwins<kLayer>(driver::cuStreamSynchronize, driver::cuStreamSynchronize_ptsz, kStream);
  WrapTwins<kLayer>(driver::cuStreamQuery, driver::cuStreamQuery_ptsz, kStream);
  Wrap<kLayer>(driver::cuCtxSynchronize_v2, [](auto next, CUcontext context) {
    return WaitForContext([=] { return next(context); }, context ?: CurrentContext());
  });
  Wrap<kLayer>(driver::cuCtxSynchronize,
               [](auto next) { return WaitForContext(next, CurrentContext()); });
  TrackEvents();
}

}  // namespace mycudart::layers::tracker
