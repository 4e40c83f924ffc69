// Batching's life in the process: what turns it on, its lock, and the thread that bounds the wait.
#include "runtime/batch/batch.h"

#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "base/driver_users.h"
#include "base/helper_thread.h"
#include "base/no_cancel.h"
#include "base/setting.h"
#include "runtime/batch/lanes.h"
#include "runtime/capture.h"
#include "runtime/counters.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/watchers.h"

namespace mycudart::batch {
namespace {

constexpr int kDefaultWaitMicroseconds = 500;

constinit std::atomic<bool> forbidden{false};

CUstream Canonical(CUstream stream) { return IsLegacyStream(stream) ? nullptr : stream; }

// Nothing for a launch that is never held: one with attributes, on a per-thread stream, or outside
// the current primary context.
std::optional<Target> TargetOf(const Kernel& kernel, CUfunction function,
                               const CUlaunchConfig& config) {
  const KnownContext& current = this_thread.context;
  const Kernel::OnDevice* on_device = kernel.on_device.Get();
  if (config.numAttrs != 0 || config.hStream == CU_STREAM_PER_THREAD || !current.primary ||
      on_device == nullptr) {
    return std::nullopt;
  }
  const unsigned long long id = on_device[current.device].context_id;
  if (on_device[current.device].FunctionIn(id) != function || id == Kernel::OnDevice::kNoContext)
    return std::nullopt;
  return Target{Canonical(config.hStream), current.handle, id};
}

class Batcher {
 public:
  // Made when batching is first turned on, and never destroyed.
  static Batcher& Get() {
    static Batcher* const batcher = [] {
      Batcher* made = existing = new Batcher;
      // This comes after the driver's own exit handler, and so runs before it.
      std::atexit([] { existing.load()->Stop(); });
      return made;
    }();
    return *batcher;
  }
  static constinit inline std::atomic<Batcher*> existing{nullptr};

  void BatchEverything() {
    const Locked locked(*this);
    everything_ = true;
  }

  void BeginScope(CUstream stream) {
    const Locked locked(*this);
    scopes_.insert(stream);
  }

  Status EndScope(CUstream stream) {
    const Locked locked(*this);
    if (!scopes_.extract(stream)) return cudaErrorIllegalState;
    lanes_.SubmitAll();
    return lanes_.TakeFailure();
  }

  Verdict Hold(const std::optional<Target>& target, CUfunction function,
               const CUlaunchConfig& config, void** arguments) {
    const Locked locked(*this);
    if (target && (everything_ || scopes_.contains(target->stream)) && HasTimer())
      return lanes_.Hold(*target, function, config, arguments);
    lanes_.SubmitAll();
    return Verdict::kLaunch;
  }

  auto WithLanes(const auto& action) {
    const Locked locked(*this);
    return action(lanes_);
  }

 private:
  // Tells the rest of the runtime, and the timer, what has changed under the lock.
  class Locked {
   public:
    explicit Locked(Batcher& batcher) : batcher_(batcher), lock_(batcher.mutex_) {}
    ~Locked() { batcher_.Publish(); }

   private:
    Batcher& batcher_;
    std::scoped_lock<std::mutex> lock_;
  };

  Batcher()
      : lanes_(std::chrono::microseconds(NumberSetting("MYCUDART_BATCH_WAIT_US", 10, 60'000'000)
                                             .value_or(kDefaultWaitMicroseconds))) {}

  void Publish() {
    const bool pending = !lanes_.empty() || lanes_.has_failure();
    if (pending != ((detours & kHeldLaunches) != 0)) detours ^= kHeldLaunches;
    const bool wanted = !forbidden && (everything_ || !scopes_.empty());
    if (wanted != IsWatching(kBatching)) watchers ^= kBatching;
    if (!lanes_.empty() && std::exchange(timer_sleeps_, false)) wake_timer_.notify_one();
  }

  bool HasTimer() try {
    if (!forbidden && !timer_.joinable()) timer_ = StartHelperThread([this] { KeepTime(); });
    return !forbidden;
  } catch (const std::system_error& error) {
    forbidden = true;
    Log(LogLevel::kError,
        Concat("batching is off, because it cannot start a thread: ", error.what()));
    return false;
  }

  // Waking a thread costs more than a launch. So this one wakes by itself while launches come, and
  // sleeps for good only after it has found nothing held for a while.
  void KeepTime() {
    constexpr int kIdleTurns = 20;
    std::unique_lock lock(mutex_);
    for (int idle = 0; !forbidden;) {
      idle = lanes_.empty() ? idle + 1 : 0;
      const auto next = lanes_.SubmitOverdue();
      Publish();
      timer_sleeps_ = idle > kIdleTurns;
      if (timer_sleeps_) {
        wake_timer_.wait(lock);
        idle = 0;
      } else {
        wake_timer_.wait_until(lock, next);
      }
    }
  }

  void Stop() {
    if (IsForkedChild()) return;  // Which has no timer, and may have inherited the lock.
    const NoCancel no_cancel;
    WithLanes([](Lanes& lanes) {
      forbidden = true;
      lanes.Forget();
    });
    wake_timer_.notify_one();
    if (timer_.joinable()) timer_.join();
    Log(LogLevel::kInfo,
        Concat(counters[mycudartLaunchesHeld].load(), " launches were held, and ",
               counters[mycudartLaunchesReplayed].load(), " of them ran in graphs"));
  }

  std::mutex mutex_;
  Lanes lanes_;
  bool everything_ = false;
  std::multiset<CUstream> scopes_;
  std::thread timer_;
  std::condition_variable wake_timer_;
  bool timer_sleeps_ = false;
};

std::string WhyOthersForbidIt() {
  const std::string user = FindOtherDriverUser();
  if (user.empty()) return {};
  return Concat(user, ", and so could call the driver ahead of held launches",
                user.ends_with(" dlopen") || user.ends_with(" dlsym")
                    ? " (as do cuBLAS, any static runtime, and Thrust and CUB unless built with "
                      "-DNVTX_DISABLE)"
                    : "",
                ". <mycudart/batch.h> can still batch a stream");
}

}  // namespace

void ReadSetting(const char* hindrance) {
  const std::string_view setting = Setting("MYCUDART_BATCH");
  if (hindrance != nullptr || MeansOff(setting)) forbidden = true;
  if (setting.empty() || MeansOff(setting)) return;
  const bool forced = EqualsIgnoreCase(setting, "force");
  const bool valid = forced || MeansOn(setting);
  const std::string why_not = hindrance != nullptr ? hindrance : forced ? "" : WhyOthersForbidIt();
  if (valid && why_not.empty()) return Batcher::Get().BatchEverything();

  static constinit std::atomic<bool> said{false};  // Threads may start the runtime together.
  if (said.exchange(true)) return;
  if (!valid) return ComplainOfSetting("MYCUDART_BATCH", "0, 1 or force");
  Log(LogLevel::kError, "batching is off, because " + why_not);
}

Status BeginScope(CUstream stream) {
  Batcher::Get().BeginScope(Canonical(stream));
  return cudaSuccess;
}

Status EndScope(CUstream stream) { return Batcher::Get().EndScope(Canonical(stream)); }

Verdict Hold(const Kernel& kernel, CUfunction function, const CUlaunchConfig& config,
             void** arguments) {
  return Batcher::Get().Hold(TargetOf(kernel, function, config), function, config, arguments);
}

void Vouch(const Kernel& kernel, CUfunction function, const CUlaunchConfig& config) try {
  const std::optional<Target> target = TargetOf(kernel, function, config);
  // A capture takes a launch on other terms than a stream does.
  if (!target || IsCapturing(config.hStream)) return;
  Batcher::Get().WithLanes(
      [&](Lanes& lanes) { lanes.vetting().Accept(kernel, function, target->context_id, config); });
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the launch itself has succeeded.
}

Status SubmitHeld() {
  if ((detours & kHeldLaunches) == 0) return cudaSuccess;
  return Batcher::Get().WithLanes([](Lanes& lanes) {
    lanes.SubmitAll();
    return lanes.TakeFailure();
  });
}

void ForgetKernels() {
  Batcher* batcher = Batcher::existing;
  if (batcher != nullptr && !IsForkedChild())
    batcher->WithLanes([](Lanes& lanes) { lanes.Forget(); });
}

}  // namespace mycudart::batch
