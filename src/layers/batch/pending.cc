#include "layers/batch/pending.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/no_cancel.h"
#include "base/text.h"
#include "driver/contexts.h"
#include "driver/streams.h"
#include "layers/counters.h"

namespace mycudart::layers::batch {
namespace {

constexpr size_t kMostStreams = 32;
constexpr size_t kShortestGraph = 4;  // Fewer launches are as quick one by one.
constexpr unsigned kShortestPause = 4;
constexpr unsigned kLongestPause = 1024;

// The legacy stream waits for the context's other streams, and they for it.
bool AreOrdered(const Target& a, const Target& b) {
  return a.context == b.context && (a.stream == nullptr || b.stream == nullptr);
}

}  // namespace

Verdict PendingLaunches::Hold(const Target& target, CUfunction function,
                              const CUlaunchConfig& config, void** arguments) {
  for (Stream& other : streams_) {
    if (other.target != target && AreOrdered(other.target, target)) Submit(other);
  }
  Stream* stream = FindStream(target);
  if (stream == nullptr) return Verdict::kLaunch;
  if (stream->passing != 0) {
    --stream->passing;
    return Verdict::kLaunch;
  }
  const HoldableKernel* kernel = accepted_.Find(function, target.context_id, config);
  if (kernel != nullptr && Add(*stream, *kernel, config, arguments)) return Verdict::kHeld;
  Submit(*stream);
  return kernel == nullptr ? Verdict::kLaunchAndRemember : Verdict::kLaunch;
}

// Null if too many other streams have launches pending.
PendingLaunches::Stream* PendingLaunches::FindStream(const Target& target) {
  if (const auto own = std::ranges::find(streams_, target, &Stream::target); own != streams_.end())
    return &*own;
  Stream& stream = streams_.size() < kMostStreams ? streams_.emplace_back()
                                                  : streams_[next_reused_++ % kMostStreams];
  if (!stream.held.empty()) return nullptr;
  stream.target = target;
  stream.pause = stream.passing = 0;
  return &stream;
}

bool PendingLaunches::Add(Stream& stream, const HoldableKernel& kernel,
                          const CUlaunchConfig& config, void** arguments) {
  const bool first = stream.held.empty();
  CUcontext owner = stream.target.context;
  if (first && !GetStreamContext(config.hStream, &owner).ok()) return false;
  if (owner != stream.target.context || !TakesWork(config.hStream) ||
      !stream.held.Add(kernel, config, arguments)) {
    return false;
  }
  const Clock::time_point now = Clock::now();
  if (first) {
    stream.since = now;
    ++holding_;
  }
  // If the host works between its launches, holding them would only keep the GPU idle. With the
  // default wait, this allows 20 µs and 2 for each launch.
  const bool late = now - stream.since > longest_wait_ * (10 + stream.held.size()) / 250;
  if (late || stream.held.size() >= Sequence::kLongest) Submit(stream, late);
  return true;
}

void PendingLaunches::Submit(Stream& stream, bool late) {
  if (stream.held.empty()) return;
  const NoCancel no_cancel;
  // This is whichever thread needs it done, so the stream's context may not be current.
  const Status status = InContext(stream.target.context, [&] { return Launch(stream); });
  // A stream's callback has called the runtime, which it may not. Another thread will do this.
  if (status == cudaErrorNotPermitted) return;
  // A device fault is not lost: every later call reports it.
  if (!status.ok() && !IsDeviceFault(status) && failure_.ok()) {
    failure_ = status;
    if (status != cudaErrorCudartUnloading)
      Log(LogLevel::kError,
          Concat("a launch that was held for a batch has failed: ", ErrorText(status.code())));
  }
  const bool gained = !late && stream.held.size() >= kShortestGraph;
  stream.passing = stream.pause =
      gained ? 0 : std::clamp(2 * stream.pause, kShortestPause, kLongestPause);
  counters[mycudartLaunchesHeld] += stream.held.size();
  stream.held.Clear();
  --holding_;
}

Status PendingLaunches::Launch(Stream& stream) {
  Sequence& held = stream.held;
  if (held.size() >= kShortestGraph && graphs_.TryLaunch(held, stream.target)) return cudaSuccess;
  Status first_error = cudaSuccess;
  for (size_t i = 0; i < held.size(); ++i) {
    const Status status = driver::cuLaunchKernelEx.Unwrapped(&held.config(i), held.function(i),
                                                             held.Node(i).kernelParams, nullptr);
    if (first_error.ok()) first_error = status;
  }
  return first_error;
}

void PendingLaunches::SubmitAll() {
  for (Stream& stream : streams_) Submit(stream);
}

PendingLaunches::Clock::time_point PendingLaunches::SubmitOverdue() {
  const Clock::time_point now = Clock::now();
  Clock::time_point oldest = now;
  for (Stream& stream : streams_) {
    if (now - stream.since >= longest_wait_) Submit(stream, /*late=*/true);
    if (!stream.held.empty()) oldest = std::min(oldest, stream.since);
  }
  return oldest + longest_wait_;
}

void PendingLaunches::Forget() {
  SubmitAll();
  streams_.clear();
  holding_ = 0;
  graphs_.Clear();
  accepted_.Clear();
}

}  // namespace mycudart::layers::batch
