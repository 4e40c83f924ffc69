// Work that waits for other work. Nothing here takes the driver's lock.
#pragma once
#include <cuda.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "base/futex.h"
#include "cpu/checks/jobs.h"
#include "cpu/engine/services.h"

namespace mycudart::standin {

using Work = std::function<CUresult()>;

// What the work of one context shares.
struct Activity : cpu::Services {
  std::atomic<CUresult> fault{CUDA_SUCCESS};  // The first. It stays until the context ends.
};

// The moment at which a task ends.
class Completion {
 public:
  bool IsReached() const { return state_ == kReached; }
  void Wait();
  void Reach();
  std::chrono::steady_clock::time_point time() const { return time_; }

  std::shared_ptr<cpu::checks::Job> job;  // Only while the checks are on.

 private:
  enum : uint8_t { kPending, kAwaited, kReached };
  Futex state_{kPending};
  std::chrono::steady_clock::time_point time_;
};
using Marker = std::shared_ptr<Completion>;

struct Task {
  // Waits, and does the work unless the context has failed. Returns the context's fault.
  CUresult Run();

  std::vector<Marker> after;
  Work work;  // Or nothing.
  bool runs_after_fault = false;
  std::shared_ptr<Activity> activity;
  Marker done;
};

// Runs tasks in turn, on a thread that is there only while it has any.
class TaskQueue : public std::enable_shared_from_this<TaskQueue> {
 public:
  // Throws std::bad_alloc, also if there is no thread to be had.
  void Add(Task task);

 private:
  void Serve();

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<Task> tasks_;
  bool has_thread_ = false;
};

}  // namespace mycudart::standin
