// The thread that gives the ring's commands to the driver, in their order.
#pragma once
#include <optional>

#include "layers/queue/graphs.h"
#include "layers/queue/ring.h"
#include "layers/queue/trials.h"

namespace mycudart::layers::queue {

// The worker's own driver calls, and those of a tool that watches them, never wait for the queue.
inline constinit thread_local bool is_worker = false;

class Worker {
 public:
  struct Options {
    bool uses_graphs = true;
    std::optional<Clock::duration> hold;  // The longest that a launch waits for others to join it.
  };

  Worker(Ring& ring, const Trials& trials, Options options)
      : ring_(ring), trials_(trials), options_(options) {}

  // Does nothing if it has started already. Throws std::system_error.
  void Start();

  // For these two, the ring must be empty and stay so.
  void Stop();
  // Leaves it behind if it is still in a driver call then, as it also is when it starts and ends.
  void StopBy(Clock::time_point deadline);
  void ForgetGraphs() { graphs_.Clear(); }

  uint64_t graphs_built() const { return graphs_.built(); }

  // The error of the first command that has failed since the last call.
  Status TakeFailure() { return failure_.exchange(cudaSuccess); }
  bool has_failure() const { return failure_.load(std::memory_order_relaxed) != cudaSuccess; }

 private:
  void Run();
  Sequence FirstLaunches(Position added);
  size_t Submit(Command& first, Sequence launches);
  void Fail(const Command& command, Status status);

  Ring& ring_;
  const Trials& trials_;
  const Options options_;
  std::thread thread_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> has_ended_{false};
  std::atomic<cudaError_t> failure_{cudaSuccess};

  alignas(64) Target current_;  // Of the last command.
  std::array<Command*, Graphs::kLengths.front()> launches_{};
  Unpacker unpacker_;
  Graphs graphs_;
};

}  // namespace mycudart::layers::queue
