#include "cpu/driver/stream.h"

#include <pthread.h>

#include "base/guarded.h"
#include "cpu/checks/mode.h"

namespace mycudart::standin {
namespace {

constexpr pthread_t kLegacy = 0, kHeirOfBlocking = 1, kHeirOfOthers = 2;

struct Streams {
  std::vector<Stream*> all;
  // By their threads, save for three of each context.
  std::map<std::pair<CUcontext, pthread_t>, Stream> defaults;
};

Streams& TheStreams() {
  static auto* const streams = new Streams;
  return *streams;
}

Stream& DefaultStream(CUcontext context, pthread_t thread) {
  Stream& stream = TheStreams().defaults[{context, thread}];
  stream.context = context;
  stream.is_legacy = thread == kLegacy;
  return stream;
}

// For the checks, work is pending until the program has seen it end.
bool IsPending(const Marker& marker) {
  return marker != nullptr && (!marker->IsReached() || (marker->job && !marker->job->IsSeen()));
}

void AddIfPending(const Marker& marker, std::vector<Marker>& markers) {
  if (IsPending(marker)) markers.push_back(marker);
}

// As on a GPU, a call that finds its stream full waits for room.
void LimitBacklog(Stream& stream) {
  constexpr size_t kMostCalls = 2048;
  std::deque<Marker>& backlog = stream.backlog;
  if (stream.last == nullptr || (!backlog.empty() && backlog.back() == stream.last)) return;
  backlog.push_back(stream.last);
  while (!backlog.empty() && backlog.front()->IsReached()) backlog.pop_front();
  if (backlog.size() <= kMostCalls) return;
  Defer([awaited = backlog[backlog.size() - kMostCalls]] {
    awaited->Wait();
    return CUDA_SUCCESS;
  });
}

std::vector<Marker> PendingIn(CUcontext context) {
  std::vector<Marker> markers;
  for (const Stream* stream : AllStreams()) {
    if (stream->context == context) AddIfPending(stream->last, markers);
  }
  return markers;
}

}  // namespace

// The legacy stream and the blocking streams of its context wait for each other.
std::vector<Marker> PendingBefore(const Stream& stream) {
  std::vector<Marker> markers;
  AddIfPending(stream.last, markers);
  if (stream.is_legacy) {
    for (const Stream* other : AllStreams()) {
      if (other != &stream && other->context == stream.context && other->IsBlocking())
        AddIfPending(other->last, markers);
    }
  } else if (stream.IsBlocking()) {
    AddIfPending(DefaultStream(stream.context, kLegacy).last, markers);
  }
  return markers;
}

void SubmitTask(Stream& stream, Task task, Caller caller) {
  std::ranges::copy(PendingBefore(stream), std::back_inserter(task.after));
  task.activity = stream.context->activity;
  const Marker done = task.done = std::make_shared<Completion>();
  if (cpu::checks::AreChecksOn()) {
    std::vector<const cpu::checks::Job*> before;
    before.reserve(task.after.size());
    for (const Marker& marker : task.after) before.push_back(marker->job.get());
    done->job = cpu::checks::NewJob(stream.id, before);
  }
  if (!task.work && std::ranges::all_of(task.after, &Completion::IsReached)) {
    done->Reach();
  } else if (caller == Caller::kGoesOn && Executes()) {
    stream.queue->Add(std::move(task));
  } else {
    Defer([task = std::move(task)]() mutable {
      const CUresult result = task.Run();
      cpu::checks::NoteSeen(task.done->job.get());
      task.activity->console.Flush();
      return result;
    });
  }
  stream.last = done;
}

Stream::Stream() { TheStreams().all.push_back(this); }

Stream::~Stream() {
  std::erase(TheStreams().all, this);
  if (capturing.capture != nullptr && capturing.capture->origin == this) {
    capturing.capture->is_invalid = true;
    capturing.capture->origin = nullptr;
  }
  // Its work goes on, and a stream that is never destroyed keeps it in sight.
  if (!IsPending(last)) return;
  Stream& heir = DefaultStream(context, IsBlocking() ? kHeirOfBlocking : kHeirOfOthers);
  heir.flags = flags;
  Guarded([&] { Submit(heir, nullptr, Caller::kGoesOn, last); });
}

const std::vector<Stream*>& AllStreams() { return TheStreams().all; }

void ForgetDefaultStreams(CUcontext context) {
  for (Stream* stream : AllStreams()) {
    if (stream->context == context) stream->last = nullptr;
  }
  std::erase_if(TheStreams().defaults,
                [=](const auto& entry) { return entry.first.first == context; });
}

CUresult CallOnStream(CUstream named, absl::FunctionRef<CUresult(Stream&)> body, const char* name) {
  CUstream handle = MeantStream(named);
  const bool is_per_thread = handle == CU_STREAM_PER_THREAD;
  const bool is_default = handle == nullptr || handle == CU_STREAM_LEGACY || is_per_thread;
  return Call(
      is_default ? Needs::kContext : Needs::kInit,
      [=] {
        if (is_per_thread) Note("[per-thread stream]");
        Stream* stream =
            is_default ? &DefaultStream(CurrentContext(), is_per_thread ? pthread_self() : kLegacy)
                       : Find<Stream>(handle);
        if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
        RETURN_IF_FAILED(stream->context->activity->fault.load());
        const CUresult result = body(*stream);
        if (Executes()) LimitBacklog(*stream);
        return result;
      },
      name);
}

void Submit(Stream& stream, Work work, Caller caller, const Marker& also) {
  Task task;
  task.work = std::move(work);
  AddIfPending(also, task.after);
  SubmitTask(stream, std::move(task), caller);
}

void RecordEvent(Event& event, Stream& stream) {
  Submit(stream, nullptr);
  event.recorded = stream.last;
  event.captured = {};
}

void Await(std::vector<Marker> markers, CUcontext context) {
  if (markers.empty() && !Executes()) return;
  Defer([markers = std::move(markers), activity = context->activity] {
    for (const Marker& marker : markers) {
      marker->Wait();
      cpu::checks::NoteSeen(marker->job.get());
    }
    activity->console.Flush();
    return activity->fault.load();
  });
}

void AwaitContext(CUcontext context) { Await(PendingIn(context), context); }

void KeepUntilDone(std::shared_ptr<void> thing, CUcontext context) {
  Task task;
  task.after = PendingIn(context);
  if (task.after.empty() || !Executes()) return;
  task.work = [kept = std::move(thing)] { return CUDA_SUCCESS; };
  Stream& heir = DefaultStream(context, kHeirOfOthers);
  heir.flags = CU_STREAM_NON_BLOCKING;
  SubmitTask(heir, std::move(task), Caller::kGoesOn);
}

}  // namespace mycudart::standin
