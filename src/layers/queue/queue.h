// The callers' side of the queue.
//
// The queue holds the calls of one thread at a time, so the worker blocks in the driver only where
// that thread would have. Any other thread waits until what concerns it has been submitted, and
// then makes its own call. So it can always launch the kernel that a blocked worker is waiting for.
#pragma once
#include <absl/functional/function_ref.h>

#include <optional>
#include <set>

#include "base/mutex.h"
#include "layers/queue/admission_policy.h"
#include "layers/queue/worker.h"

namespace mycudart::layers::queue {

// What a call that is not queued has to wait for.
struct Wait {
  enum Extent : uint8_t {
    kNamed,  // Only what is named below.
    // Also the rest, since work should reach the GPU in the program's order: NCCL depends on that.
    // But a thread whose own calls are not in the queue soon gives up on the rest.
    kInOrder,
    kDevice,  // As kInOrder, but all the work of one device counts as named.
    kAll,
  };

  const char* function;
  Extent extent;
  std::optional<CUstream> stream = std::nullopt;  // What CUDA's rules put before work on it.
  Position position = 0;
  int device = -1;  // For kDevice. All of them, if it is not known.
};

class Queue {
 public:
  struct Options {
    bool needs_spare_cpu = false;
    Worker::Options worker;  // With its `hold`, calls are queued whether or not that pays.
  };

  explicit Queue(const Options& options);

  // To be called before each launch, whether it is queued or not.
  void CountLaunch() {
    if (!options_.worker.hold && trials_.CountLaunch()) [[unlikely]]
      EndStretch();
  }

  // The first step of queueing a call. It fills in `target`.
  Admission Admit(CUstream stream, Target* target);

  // The second. `fill` gets a command that has its target, with the lock held, and may still
  // refuse.
  Admission Add(const Target& target, absl::FunctionRef<Admission(Command&, Position)> fill);

  // Queues a call that is on no stream, and only has to follow the command at `position`. False if
  // that is finished, or is another thread's.
  bool AddAfter(Position position, absl::FunctionRef<void(Command&)> fill);

  // False in a stream's callback, which must not wait: the driver refuses its calls.
  bool WaitFor(const Wait& wait);

  // For a query in place of a wait: whether that is still queued. If so, it is hurried.
  bool IsPending(std::optional<CUstream> stream, Position position = 0);
  bool empty() const { return ring_.empty(); }

  // For the tables that `fill` uses.
  auto Locked(const auto& action) {
    const std::scoped_lock lock(mutex_);
    return action();
  }

  // Nothing is queued while one of these lives. It is for a call that changes what the driver
  // takes.
  class Closed {
   public:
    explicit Closed(Queue& queue);
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;
    ~Closed();

    // With the lock held: whether no other has been made or ended since this one was.
    bool WasAlone() const { return queue_.closed_ == 1 && queue_.changes_ == changes_; }

   private:
    Queue& queue_;
    uint64_t changes_;
  };

  // Goes up when a Closed is made or ends, and with each call that the layer knows nothing about.
  // What was learnt across that may be out of date.
  uint64_t changes() const { return changes_; }
  void CountChange() { ++changes_; }

  // With the lock held. ForgetAll needs a queue that is closed and empty.
  bool is_closed() const { return closed_ != 0; }
  Position LastOn(CUstream stream) const;
  void ForgetStream(CUstream stream);
  void ForgetAll();

  // Until this, only streams that have a scope are queued.
  void TakeAllStreams();
  void BeginScope(CUstream stream);
  bool EndScope(CUstream stream);  // False if it had none.

  // Submits what is queued, and ends the worker. All calls then pass through.
  void Stop();

  // The same, but it gives up on a worker that is blocked, as the process's end would on any
  // thread.
  void StopAtExit();

  Worker& worker() { return worker_; }
  QueueStats& stats() { return stats_; }

 private:
  struct Stream {
    Target target;
    int device = 0;
    bool blocking = true;  // Whether it and the legacy stream wait for each other.
    Position last = 0;
  };

  static Stream Describe(CUstream stream);
  Stream* FindOrAdd(const Target& target);
  Position LastWhere(absl::FunctionRef<bool(const Stream&)> counts);
  Position LastBefore(CUstream stream);
  Position LastNeededBy(const Wait& wait);
  bool StartWorker();
  [[gnu::cold]] void EndStretch();

  const Options options_;
  Ring ring_;
  Trials trials_;
  Worker worker_{ring_, trials_, options_.worker};
  AdmissionPolicy policy_{{}};
  std::atomic<bool> wanted_{false};
  std::atomic<bool> abandoned_{false};  // Nobody waits for the worker any more.
  alignas(64) QueueStats stats_;

  alignas(64) Mutex mutex_;  // Never held across a wait.
  std::atomic<pthread_t> owner_{};
  std::atomic<uint64_t> changes_{0};
  std::atomic<Position> overtaken_{0};  // A thread has given up waiting for this.
  int closed_ = 0;
  bool stopped_ = false;
  bool all_streams_ = false;
  std::vector<Stream> streams_;
  std::multiset<CUstream> scopes_;
};

// Set before the first wrapper is, and never destroyed.
inline constinit std::atomic<Queue*> the_queue{nullptr};
inline Queue& TheQueue() { return *the_queue.load(std::memory_order_acquire); }

}  // namespace mycudart::layers::queue
