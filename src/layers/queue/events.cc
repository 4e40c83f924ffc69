// Events. Only those are queued that were seen to be made for this process alone, since another
// process cannot wait for our queue, and without timing, since they would get the worker's time.
#include <bit>
#include <unordered_map>

#include "base/guarded.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

// An event that goes with its context stays here until its handle is given out again.
constexpr size_t kMostEvents = 1 << 16;

struct Event {
  unsigned long long context_id = 0;
  bool is_captured = false;  // A wait for such an event joins a capture, or fails.
  Position last_record = 0;
  Position last_use = 0;
};

// Guarded by the queue's lock.
std::unordered_map<CUevent, Event>& Events() {
  static auto* const events = new std::unordered_map<CUevent, Event>;
  return *events;
}

// A graph's launch would have to wait for the queued calls of every event that is in one of its
// nodes. So once any node may have an event, no more such calls are queued.
constinit std::atomic<bool> may_be_in_graphs{false};
constinit std::atomic<Position> last_use_of_any{0};

Event* FindEvent(CUevent handle) {
  const auto found = Events().find(handle);
  return found != Events().end() ? &found->second : nullptr;
}

Position LastRecord(CUevent handle) {
  if (TheQueue().empty()) return 0;
  return TheQueue().Locked([=] {
    const Event* event = FindEvent(handle);
    return event != nullptr ? event->last_record : 0;
  });
}

// Queues the call, if `use(event, position)` agrees.
bool TryToQueueUse(const auto& call, const char* function, CUevent handle, CUstream stream,
                   const auto& use) {
  const auto fill = [&](Command& command, Position position) {
    Event* event = FindEvent(handle);
    if (event == nullptr || event->context_id != command.target.context_id)
      return Admission::kUnsuited;
    command.SetCall(function, call);
    if (!use(*event, position)) return Admission::kUnsuited;
    last_use_of_any.store(position, std::memory_order_relaxed);
    return Admission::kQueued;
  };
  return TryToQueue(stream, [](const Target& /*target*/) { return !may_be_in_graphs; }, fill);
}

CUresult CreateEvent(const auto& call, const CUevent* handle, unsigned flags) {
  const CUresult result = call();
  if (result != CUDA_SUCCESS) return result;
  Event event;
  const bool is_queued = (flags & CU_EVENT_INTERPROCESS) == 0 &&
                         (flags & CU_EVENT_DISABLE_TIMING) != 0 &&
                         driver::cuCtxGetId(nullptr, &event.context_id).ok();
  Guarded([&] {
    TheQueue().Locked([&] {
      Events().erase(*handle);
      if (is_queued && Events().size() < kMostEvents) Events().emplace(*handle, event);
    });
  });
  return result;
}

CUresult RecordEvent(const auto& call, CUevent handle, CUstream stream, unsigned flags = 0) {
  constexpr const char* kName = "cuEventRecord";
  const auto record = [](Event& event, Position position) {
    event = {event.context_id, /*is_captured=*/false, position, position};
    return true;
  };
  if (flags == 0 && TryToQueueUse(call, kName, handle, stream, record)) return CUDA_SUCCESS;
  const bool is_captured = IsCapturing(stream);
  if (flags != 0) may_be_in_graphs = true;
  const Position last_use = TheQueue().Locked([&]() -> Position {
    Event* event = FindEvent(handle);
    if (event == nullptr) return 0;
    event->is_captured = is_captured;
    return event->last_use;
  });
  TheQueue().WaitFor({kName, Wait::kInOrder, stream, last_use});
  return call();
}

CUresult WaitForEvent(const auto& call, CUstream stream, CUevent handle, unsigned flags) {
  constexpr const char* kName = "cuStreamWaitEvent";
  const auto wait = [](Event& event, Position position) {
    if (!event.is_captured) event.last_use = position;
    return !event.is_captured;
  };
  if (flags == 0 && TryToQueueUse(call, kName, handle, stream, wait)) return CUDA_SUCCESS;
  if (flags != 0) may_be_in_graphs = true;
  TheQueue().WaitFor({kName, Wait::kInOrder, stream, LastRecord(handle)});
  return call();
}

// It is queued only to follow a queued use.
CUresult DestroyEvent(const auto& call, CUevent handle) {
  constexpr const char* kName = "cuEventDestroy";
  Queue& queue = TheQueue();
  const auto event = queue.Locked([&] { return Events().extract(handle); });
  if (!event) return call();
  const Position last_use = event.mapped().last_use;
  if (queue.AddAfter(last_use, [&](Command& command) { command.SetCall(kName, call); })) {
    return CUDA_SUCCESS;
  }
  queue.WaitFor({kName, Wait::kNamed, {}, last_use});
  return call();
}

}  // namespace

void NoteEventsInGraphs() { may_be_in_graphs = true; }

// An attribute that is newer than this build may have an event anywhere in its value.
Position LastUseOfEventsIn(const CUlaunchConfig& config) {
  using Words = std::array<CUevent, sizeof(CUlaunchAttributeValue) / sizeof(void*)>;
  Position last = 0;
  TheQueue().Locked([&] {
    for (unsigned i = 0; config.attrs != nullptr && i < config.numAttrs; ++i) {
      for (CUevent word : std::bit_cast<Words>(config.attrs[i].value.pad)) {
        if (const Event* event = FindEvent(word)) last = std::max(last, event->last_use);
      }
    }
  });
  return last;
}

void WrapEvents() {
  Events();
  Wrap<kQueueLayer>(driver::cuEventDestroy, [](auto next, CUevent event) {
    return DestroyEvent([=] { return next(event); }, event);
  });
  Wrap<kQueueLayer>(driver::cuEventQuery, [](auto next, CUevent event) {
    if (TheQueue().IsPending({}, LastRecord(event))) return CUDA_ERROR_NOT_READY;
    return WithQueuedFailure(next(event));
  });
  Wrap<kQueueLayer>(driver::cuEventSynchronize, [](auto next, CUevent event) {
    TheQueue().WaitFor({"cuEventSynchronize", Wait::kNamed, {}, LastRecord(event)});
    return WithQueuedFailure(next(event));
  });
  // An event that has a time is never queued.
  Wrap<kQueueLayer>(driver::cuEventElapsedTime,
                    [](auto next, auto... args) { return next(args...); });
  constexpr auto kRecord = [](auto next, auto meant, CUevent event, CUstream stream,
                              auto... flags) {
    return RecordEvent([=] { return next(event, stream, flags...); }, event, meant(stream),
                       flags...);
  };
  WrapTwins<kQueueLayer>(driver::cuEventRecord, driver::cuEventRecord_ptsz, kRecord);
  WrapTwins<kQueueLayer>(driver::cuEventRecordWithFlags, driver::cuEventRecordWithFlags_ptsz,
                         kRecord);
  WrapTwins<kQueueLayer>(driver::cuStreamWaitEvent, driver::cuStreamWaitEvent_ptsz,
                         [](auto next, auto meant, CUstream stream, CUevent event, unsigned flags) {
                           return WaitForEvent([=] { return next(stream, event, flags); },
                                               meant(stream), event, flags);
                         });
  // Without the shim, its nodes may have been made past the layers.
  WrapGraphLaunches<kQueueLayer>([](const auto& call, CUgraphExec /*graph*/, CUstream stream) {
    const Position events = may_be_in_graphs || !SeesAllCalls() ? last_use_of_any.load() : 0;
    TheQueue().WaitFor({"cuGraphLaunch", Wait::kInOrder, stream, events});
    return call();
  });
  Wrap<kQueueLayer>(driver::cuEventCreate, [](auto next, CUevent* event, unsigned flags) {
    return CreateEvent([=] { return next(event, flags); }, event, flags);
  });
}

}  // namespace mycudart::layers::queue
