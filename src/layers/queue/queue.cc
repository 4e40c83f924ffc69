#include "layers/queue/queue.h"

#include <algorithm>

#include "base/guarded.h"
#include "base/log.h"
#include "base/no_cancel.h"
#include "base/text.h"
#include "base/wait.h"
#include "driver/contexts.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/devices.h"

namespace mycudart::layers::queue {
namespace {

constexpr size_t kMostStreams = 64;

// How long a thread waits for calls that do not concern it. A worker that is making progress gets
// through a full ring of short kernels sooner.
constexpr auto kPatience = std::chrono::milliseconds(5);

CUstream Canonical(CUstream stream) { return IsLegacyStream(stream) ? nullptr : stream; }

bool IsInCallback() {
  CUcontext context = nullptr;
  return driver::cuCtxGetCurrent(&context) == cudaErrorNotPermitted;
}

}  // namespace

Queue::Queue(const Options& options) : options_(options) { streams_.reserve(kMostStreams); }

Admission Queue::Admit(CUstream stream, Target* target) {
  if (!wanted_.load(std::memory_order_relaxed) || is_worker) return Admission::kOff;
  if (!trials_.queues()) return Admission::kSlower;
  if (const Admission paused = policy_.Check(); paused != Admission::kQueued) return paused;
  if (IsAnyCaptureOpen()) return Admission::kCapture;
  // The worker's per-thread stream is another one.
  if (stream == CU_STREAM_PER_THREAD) return Admission::kUnsuited;
  if (options_.needs_spare_cpu && ring_.is_asleep()) {
    if (const Admission admission = policy_.CheckWaking(); admission != Admission::kQueued)
      return admission;
    if (Locked([&] { return StartWorker(); })) ring_.Wake();
    return Admission::kSparse;  // This call does not wait for it to wake.
  }
  *target = {Canonical(stream), CurrentContext()};
  const bool suits = target->context != nullptr &&
                     driver::cuCtxGetId(nullptr, &target->context_id).ok() && TakesWork(stream);
  return suits ? Admission::kQueued : Admission::kUnsuited;
}

Admission Queue::Add(const Target& target,
                     absl::FunctionRef<Admission(Command&, Position)> fill) try {
  const pthread_t self = pthread_self();
  std::unique_lock lock(mutex_);
  if (owner_ == self && ring_.IsFull()) {
    const Position roomy = ring_.next() - Ring::kSlots * 7 / 8;
    lock.unlock();
    WaitFor({"launches into a full queue", Wait::kNamed, std::nullopt, roomy});
    lock.lock();
  }
  if (IsAnyCaptureOpen()) return Admission::kCapture;
  if (closed_ != 0 || (owner_ != self && !ring_.empty()) || ring_.IsFull())
    return Admission::kOtherThread;
  if (!all_streams_ && !scopes_.contains(target.stream)) return Admission::kOff;
  if (worker_.has_failure() || !StartWorker()) return Admission::kOff;
  Stream* stream = FindOrAdd(target);
  if (stream == nullptr) return Admission::kUnsuited;

  const Position position = ring_.next();
  Command& command = ring_[position];
  command.target = target;
  if (const Admission admission = fill(command, position); admission != Admission::kQueued)
    return admission;
  stream->last = position;
  owner_.store(self, std::memory_order_relaxed);
  ring_.Add();
  return Admission::kQueued;
} catch (const std::bad_alloc&) {
  return Admission::kUnsuited;
}

bool Queue::AddAfter(Position position, absl::FunctionRef<void(Command&)> fill) try {
  const std::scoped_lock lock(mutex_);
  if (position <= ring_.finished() || owner_ != pthread_self() || closed_ != 0 || stopped_ ||
      ring_.IsFull()) {
    return false;
  }
  Command& command = ring_[ring_.next()];
  fill(command);
  command.target = ring_[position].target;
  ring_.Add();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

bool Queue::WaitFor(const Wait& wait) {
  if (ring_.empty()) return true;
  if (is_worker || abandoned_ || IsInCallback()) return false;
  const Position all = ring_.added();
  const bool needs_all =
      wait.extent == Wait::kAll || (wait.extent != Wait::kNamed && owner_ == pthread_self());
  const Position needed = needs_all ? all : LastNeededBy(wait);
  const bool is_patient = wait.extent != Wait::kNamed && ring_.finished() >= overtaken_;
  const Position wanted = is_patient ? std::max(all, needed) : needed;
  if (ring_.finished() >= wanted) return true;

  const NoCancel no_cancel;
  const Clock::time_point start = Clock::now();
  if (options_.worker.hold) ring_.Hurry();
  WaitUntil([&] {
    const Position finished = ring_.finished();
    return finished >= wanted || (finished >= needed && Clock::now() - start > kPatience);
  });
  if (ring_.finished() < wanted) overtaken_ = wanted;
  stats_.CountWait(wait.function);
  return true;
}

bool Queue::IsPending(std::optional<CUstream> stream, Position position) {
  if (ring_.empty() || is_worker) return false;
  if (std::max(position, stream ? LastBefore(*stream) : 0) <= ring_.finished()) return false;
  ring_.Hurry();
  return true;
}

void Queue::EndStretch() {
  if (trials_.NeedsEmptyQueue()) Guarded([&] { WaitFor({"trials", Wait::kInOrder}); });
  const Position finished = ring_.finished();
  const Position added = ring_.added();
  trials_.EndStretch({Clock::now().time_since_epoch(), added, added - finished,
                      counters[mycudartLaunchesReplayed], worker_.graphs_built()});
}

Queue::Stream Queue::Describe(CUstream stream) {
  unsigned flags = 0;
  // That question would spoil a capture, of which the layers may not know.
  if (!IsDefaultStream(stream) && !IsCapturing(stream))
    driver::cuStreamGetFlags(stream, &flags).IgnoreError();
  return {{Canonical(stream)}, DeviceOf(stream), (flags & CU_STREAM_NON_BLOCKING) == 0};
}

// Null for a stream that is never queued, or if too many others are in use.
Queue::Stream* Queue::FindOrAdd(const Target& target) {
  const auto known = std::ranges::find(streams_, target, &Stream::target);
  if (known != streams_.end()) return &*known;
  // A green context may be current on only one thread.
  CUcontext owner = nullptr;
  CUgreenCtx green = nullptr;
  if (!driver::cuStreamGetCtx(target.stream, &owner, &green).ok() || green != nullptr ||
      owner != target.context) {
    return nullptr;
  }
  if (streams_.size() == kMostStreams)
    std::erase_if(streams_, [&](const Stream& old) { return old.last <= ring_.finished(); });
  if (streams_.size() == kMostStreams) return nullptr;
  Stream& stream = streams_.emplace_back(Describe(target.stream));
  stream.target = target;
  return &stream;
}

Position Queue::LastWhere(absl::FunctionRef<bool(const Stream&)> counts) {
  const std::scoped_lock lock(mutex_);
  Position last = 0;
  for (const Stream& stream : streams_) {
    if (counts(stream)) last = std::max(last, stream.last);
  }
  return last;
}

Position Queue::LastBefore(CUstream stream) {
  return LastWhere([own = Describe(stream)](const Stream& other) {
    if (own.target.stream != nullptr && other.target.stream != nullptr)
      return own.target.stream == other.target.stream;
    return own.blocking && other.blocking && (own.device == other.device || own.device < 0);
  });
}

Position Queue::LastNeededBy(const Wait& wait) {
  if (wait.extent != Wait::kDevice)
    return std::max(wait.position, wait.stream ? LastBefore(*wait.stream) : 0);
  return LastWhere(
      [&](const Stream& stream) { return stream.device == wait.device || wait.device < 0; });
}

bool Queue::StartWorker() try {
  if (!stopped_) worker_.Start();
  return !stopped_;
} catch (const std::system_error& error) {
  stopped_ = true;
  wanted_ = false;
  Log(LogLevel::kError,
      Concat("launches are not queued, because no thread can be started: ", error.what()));
  return false;
}

Queue::Closed::Closed(Queue& queue) : queue_(queue) {
  const std::scoped_lock lock(queue_.mutex_);
  ++queue_.closed_;
  changes_ = ++queue_.changes_;
}

// Had this thread held the lock, making it would have failed.
// NOLINTNEXTLINE(bugprone-exception-escape)
Queue::Closed::~Closed() {
  const std::scoped_lock lock(queue_.mutex_);
  --queue_.closed_;
  ++queue_.changes_;
}

Position Queue::LastOn(CUstream stream) const {
  const auto known = std::ranges::find_if(
      streams_, [=](const Stream& some) { return some.target.stream == stream; });
  return known != streams_.end() ? known->last : 0;
}

void Queue::ForgetStream(CUstream stream) {
  std::erase_if(streams_, [&](const Stream& known) {
    return known.target.stream == stream && known.last <= ring_.finished();
  });
}

void Queue::ForgetAll() {
  streams_.clear();
  worker_.ForgetGraphs();
}

void Queue::TakeAllStreams() {
  const std::scoped_lock lock(mutex_);
  all_streams_ = true;
  if (options_.needs_spare_cpu) StartWorker();  // Now, and not in the middle of a timed loop.
  wanted_ = !stopped_;
}

void Queue::BeginScope(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  scopes_.insert(Canonical(stream));
  wanted_ = !stopped_;
}

bool Queue::EndScope(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  const bool had = !scopes_.extract(Canonical(stream)).empty();
  wanted_ = !stopped_ && (all_streams_ || !scopes_.empty());
  return had;
}

void Queue::Stop() {
  const bool was_stopped = Locked([&] {
    wanted_ = false;
    return std::exchange(stopped_, true);
  });
  if (!WaitFor({"exit", Wait::kAll}) || was_stopped) return;
  const NoCancel no_cancel;
  worker_.Stop();
  Locked([&] { ForgetAll(); });
}

// The worker may be blocked on a stream that only the program can release, or on a lock in the
// driver that this thread held when a signal came.
void Queue::StopAtExit() {
  constexpr auto kLongestStandstill = std::chrono::seconds(1);
  wanted_ = false;
  bool was_stopped = false;
  Guarded([&] { was_stopped = Locked([&] { return std::exchange(stopped_, true); }); });
  ring_.Hurry();
  const Position all = ring_.added();
  for (Position seen = ring_.finished(); seen < all && !abandoned_; seen = ring_.finished()) {
    const Clock::time_point deadline = Clock::now() + kLongestStandstill;
    WaitUntil([&] { return ring_.finished() != seen || Clock::now() > deadline; });
    abandoned_ = ring_.finished() == seen;
  }
  // Its graphs go with the process: destroying them would need the driver's locks.
  if (!abandoned_ && !was_stopped) worker_.StopBy(Clock::now() + kLongestStandstill);
}

}  // namespace mycudart::layers::queue
