#include "runtime/batch/lanes.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/no_cancel.h"
#include "base/text.h"
#include "driver/contexts.h"
#include "runtime/capture.h"
#include "runtime/counters.h"
#include "runtime/history.h"

namespace mycudart::batch {
namespace {

constexpr size_t kMostLanes = 32;
constexpr size_t kShortestGraph = 4;  // Fewer launches are as quick one by one.
constexpr unsigned kShortestPause = 4;
constexpr unsigned kLongestPause = 1024;

// The legacy stream waits for the context's other streams, and they for it.
bool AreOrdered(const Target& a, const Target& b) {
  return a.context == b.context && (a.stream == nullptr || b.stream == nullptr);
}

}  // namespace

Verdict Lanes::Hold(const Target& target, CUfunction function, const CUlaunchConfig& config,
                    void** arguments) {
  for (Lane& other : lanes_) {
    if (other.target != target && AreOrdered(other.target, target)) Submit(other);
  }
  Lane* lane = FindLane(target);
  if (lane == nullptr) return Verdict::kLaunch;
  if (lane->passing != 0) {
    --lane->passing;
    return Verdict::kLaunch;
  }
  const Vetted* kernel = vetting_.Find(function, target.context_id, config);
  if (kernel != nullptr && Add(*lane, *kernel, config, arguments)) return Verdict::kHeld;
  Submit(*lane);
  return kernel == nullptr ? Verdict::kLaunchAndVouch : Verdict::kLaunch;
}

// Null if all lanes are busy with other streams.
Lanes::Lane* Lanes::FindLane(const Target& target) {
  if (const auto own = std::ranges::find(lanes_, target, &Lane::target); own != lanes_.end())
    return &*own;
  Lane& lane =
      lanes_.size() < kMostLanes ? lanes_.emplace_back() : lanes_[next_reused_++ % kMostLanes];
  if (!lane.held.empty()) return nullptr;
  lane.target = target;
  lane.pause = lane.passing = 0;
  return &lane;
}

bool Lanes::Add(Lane& lane, const Vetted& kernel, const CUlaunchConfig& config, void** arguments) {
  const bool first = lane.held.empty();
  CUcontext owner = lane.target.context;
  if (first && !GetStreamContext(config.hStream, &owner).ok()) return false;
  if (owner != lane.target.context || !TakesWork(config.hStream) ||
      !lane.held.Add(kernel, config, arguments)) {
    return false;
  }
  const Clock::time_point now = Clock::now();
  if (first) {
    lane.since = now;
    ++holding_;
  }
  // If the host works between its launches, holding them would only keep the GPU idle. With the
  // default wait, this allows 20 µs and 2 for each launch.
  const bool late = now - lane.since > longest_wait_ * (10 + lane.held.size()) / 250;
  if (late || lane.held.size() >= Sequence::kLongest) Submit(lane, late);
  return true;
}

void Lanes::Submit(Lane& lane, bool late) {
  if (lane.held.empty()) return;
  const NoCancel no_cancel;
  // This is whichever thread needs it done, so the lane's context may not be current.
  const Status status = InContext(lane.target.context, [&] { return Launch(lane); });
  // A stream's callback has called the runtime, which it may not. Another thread will do this.
  if (status == cudaErrorNotPermitted) return;
  // A device fault is not lost: every later call reports it.
  if (!status.ok() && !IsDeviceFault(status) && failure_.ok()) {
    failure_ = status;
    if (status != cudaErrorCudartUnloading)
      Log(LogLevel::kError,
          Concat("a launch that was held for a batch has failed: ", ErrorText(status.code())));
  }
  const bool gained = !late && lane.held.size() >= kShortestGraph;
  lane.passing = lane.pause =
      gained ? 0 : std::clamp(2 * lane.pause, kShortestPause, kLongestPause);
  counters[mycudartLaunchesHeld] += lane.held.size();
  lane.held.Clear();
  --holding_;
}

Status Lanes::Launch(Lane& lane) {
  Sequence& held = lane.held;
  if (held.size() >= kShortestGraph && graphs_.TryLaunch(held, lane.target)) return cudaSuccess;
  Status first_error = cudaSuccess;
  for (size_t i = 0; i < held.size(); ++i) {
    const Status status = driver::cuLaunchKernelEx(&held.config(i), held.function(i),
                                                   held.Node(i).kernelParams, nullptr);
    if (first_error.ok()) first_error = status;
  }
  return first_error;
}

void Lanes::SubmitAll() {
  for (Lane& lane : lanes_) Submit(lane);
}

Lanes::Clock::time_point Lanes::SubmitOverdue() {
  const Clock::time_point now = Clock::now();
  Clock::time_point oldest = now;
  for (Lane& lane : lanes_) {
    if (now - lane.since >= longest_wait_) Submit(lane, /*late=*/true);
    if (!lane.held.empty()) oldest = std::min(oldest, lane.since);
  }
  return oldest + longest_wait_;
}

void Lanes::Forget() {
  SubmitAll();
  lanes_.clear();
  holding_ = 0;
  graphs_.Clear();
  vetting_.Clear();
}

}  // namespace mycudart::batch
