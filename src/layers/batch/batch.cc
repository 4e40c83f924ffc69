// Batching's life in the process: what turns it on, its lock, and the thread that bounds the wait.
#include "layers/batch/batch.h"

#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "base/driver_users.h"
#include "base/guarded.h"
#include "base/helper_thread.h"
#include "base/no_cancel.h"
#include "base/number_setting.h"
#include "driver/streams.h"
#include "layers/batch/pending.h"
#include "layers/counters.h"
#include "layers/families.h"

namespace mycudart::layers::batch {
namespace {

constexpr int kDefaultWaitMicroseconds = 500;

constinit std::atomic<bool> forbidden{false};
constinit std::atomic<bool> wanted{false};  // By the setting, or by a scope that is open.

// The calls that submit held launches must not meet the barrier that asks for that.
constinit thread_local bool has_lock = false;

CUstream Canonical(CUstream stream) { return IsLegacyStream(stream) ? nullptr : stream; }

// Nothing for a launch that is never held: one with attributes, on a per-thread stream, or of
// anything but our runtime's function in the current primary context.
std::optional<Target> TargetOf(const KernelRecord* kernel, const CUlaunchConfig& config,
                               void** extra) {
  if (kernel == nullptr || extra != nullptr || config.numAttrs != 0 ||
      config.hStream == CU_STREAM_PER_THREAD) {
    return std::nullopt;
  }
  Target target{Canonical(config.hStream), kernel->context};
  const bool is_current = target.context != nullptr && target.context == CurrentContext() &&
                          driver::cuCtxGetId(target.context, &target.context_id).ok();
  return is_current ? std::optional(target) : std::nullopt;
}

CUresult SubmitHeld();

class Batcher {
 public:
  // Made when batching is first turned on, and never destroyed.
  static Batcher& Get() {
    static Batcher* const batcher = [] {
      // This comes after the driver's own exit handler, and so runs before it.
      std::atexit([] { Get().Stop(); });
      return new Batcher;
    }();
    return *batcher;
  }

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
    pending_.SubmitAll();
    return pending_.TakeFailure();
  }

  Verdict Hold(const std::optional<Target>& target, CUfunction function,
               const CUlaunchConfig& config, void** arguments) {
    const Locked locked(*this);
    if (target && (everything_ || scopes_.contains(target->stream)) && HasTimer())
      return pending_.Hold(*target, function, config, arguments);
    pending_.SubmitAll();
    return Verdict::kLaunch;
  }

  auto WithPending(const auto& action) {
    const Locked locked(*this);
    return action(pending_);
  }

 private:
  // Tells other threads, and the timer, what has changed under the lock.
  class Locked {
   public:
    explicit Locked(Batcher& batcher) : batcher_(batcher), lock_(batcher.mutex_) {
      has_lock = true;
    }
    ~Locked() {
      has_lock = false;
      batcher_.Publish();
    }

   private:
    Batcher& batcher_;
    std::scoped_lock<std::mutex> lock_;
  };

  Batcher()
      : pending_(std::chrono::microseconds(
            ReadNumber(settings::kBatchWait).value_or(kDefaultWaitMicroseconds))) {}

  void Publish() {
    const bool holding = !pending_.empty() || pending_.has_failure();
    driver::barrier.store(holding ? SubmitHeld : nullptr, std::memory_order_release);
    wanted.store(!forbidden && (everything_ || !scopes_.empty()), std::memory_order_release);
    if (!pending_.empty() && std::exchange(timer_sleeps_, false)) wake_timer_.notify_one();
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
    has_lock = true;
    for (int idle = 0; !forbidden;) {
      idle = pending_.empty() ? idle + 1 : 0;
      const auto next = pending_.SubmitOverdue();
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
    WithPending([](PendingLaunches& pending) {
      forbidden = true;
      pending.Forget();
    });
    wake_timer_.notify_one();
    if (timer_.joinable()) timer_.join();
    Log(LogLevel::kInfo,
        Concat(counters[mycudartLaunchesHeld].load(), " launches were held, and ",
               counters[mycudartLaunchesReplayed].load(), " of them ran in graphs"));
  }

  std::mutex mutex_;
  PendingLaunches pending_;
  bool everything_ = false;
  std::multiset<CUstream> scopes_;
  std::thread timer_;
  std::condition_variable wake_timer_;
  bool timer_sleeps_ = false;
};

CUresult SubmitHeld() {
  if (has_lock) return CUDA_SUCCESS;
  Status status = cudaErrorMemoryAllocation;
  Guarded([&] {
    status = Batcher::Get().WithPending([](PendingLaunches& pending) {
      pending.SubmitAll();
      return pending.TakeFailure();
    });
  });
  return status.result();
}

CUresult HoldOrLaunch(const auto& call, const KernelLaunch& launch) {
  if (!wanted.load(std::memory_order_acquire)) {
    const CUresult held = driver::PassBarrier();
    return held != CUDA_SUCCESS ? held : call();
  }
  const KernelRecord* kernel = FindKernelRecord(launch.function);
  const CUlaunchConfig& config = launch.config;
  const std::optional<Target> target = TargetOf(kernel, config, launch.extra);
  const Verdict verdict = Batcher::Get().Hold(target, launch.function, config, launch.arguments);
  if (verdict == Verdict::kHeld) return CUDA_SUCCESS;
  const CUresult result = call();
  // A capture takes a launch on other terms than a stream does.
  if (result == CUDA_SUCCESS && target && verdict == Verdict::kLaunchAndRemember &&
      !IsCapturing(config.hStream)) {
    Guarded([&] {
      Batcher::Get().WithPending([&](PendingLaunches& pending) {
        pending.accepted().Accept(*kernel, target->context_id, config);
      });
    });
  }
  return result;
}

void WrapCalls() {
  constexpr Layer kLayer = Layer::kBatch;
  static constinit std::atomic<bool> wrapped{false};
  if (wrapped) return;
  constexpr auto kSetAttribute = [](auto next, auto... args) {
    ++attribute_changes;
    return next(args...);
  };
  Wrap<kLayer>(driver::cuKernelSetAttribute, kSetAttribute);
  Wrap<kLayer>(driver::cuFuncSetAttribute, kSetAttribute);
  WrapUnloads<kLayer>([](const auto& call) {
    Batcher::Get().WithPending([](PendingLaunches& pending) { pending.Forget(); });
    return call();
  });
  // Every other kind of launch meets the barrier.
  Wrap<kLayer>(driver::cuLaunchKernelEx, [](auto next, const CUlaunchConfig* config,
                                            CUfunction function, void** arguments, void** extra) {
    const auto call = [=] { return next(config, function, arguments, extra); };
    return config != nullptr
               ? HoldOrLaunch(call, {*config, config->hStream, function, arguments, extra})
               : call();
  });
  wrapped = true;
}

std::string WhyOthersForbidIt() {
  const std::string user = FindOtherDriverUser(/*count_other_major=*/!SeesAllCalls());
  if (user.empty()) return {};
  return Concat(user, ", and so could call the driver ahead of held launches",
                user.ends_with(" dlopen") || user.ends_with(" dlsym")
                    ? " (as do cuBLAS, any static runtime, and Thrust and CUB unless built with "
                      "-DNVTX_DISABLE)"
                    : "",
                ". <mycudart/batch.h> can still batch a stream");
}

}  // namespace

void Start(const char* hindrance) {
  const std::string_view setting = settings::kBatch.Value();
  if (hindrance != nullptr || MeansOff(setting)) forbidden = true;
  if (setting.empty() || MeansOff(setting)) return;
  const bool forced = EqualsIgnoreCase(setting, "force");
  const bool valid = forced || MeansOn(setting);
  const std::string why_not = hindrance != nullptr ? hindrance : forced ? "" : WhyOthersForbidIt();
  if (valid && why_not.empty()) {
    WrapCalls();
    return Batcher::Get().BatchEverything();
  }

  static constinit std::atomic<bool> said{false};  // Threads may start the runtime together.
  if (said.exchange(true)) return;
  if (!valid) return Log(LogLevel::kError, settings::kBatch.Complaint());
  Log(LogLevel::kError, "batching is off, because " + why_not);
}

Status BeginScope(CUstream stream) {
  if (!forbidden) WrapCalls();
  Batcher::Get().BeginScope(Canonical(stream));
  return cudaSuccess;
}

Status EndScope(CUstream stream) { return Batcher::Get().EndScope(Canonical(stream)); }

}  // namespace mycudart::layers::batch
