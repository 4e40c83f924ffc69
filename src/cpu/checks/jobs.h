// The order among launches, copies and fills. It follows from streams, events and what the host has
// waited for, and not from when each happened to run. Any thread may call these functions.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "ptx/syntax.h"

namespace mycudart::cpu {
struct Launch;
}

namespace mycudart::cpu::checks {

// One task of a stream.
struct Job {
  bool IsSeen() const { return seen_before != UINT64_MAX; }

  uint64_t number = 0;  // In the order in which they were submitted.
  uint64_t stream = 0;
  uint32_t site = 0;
  // By stream, the last job that it comes after, unless the host had seen that one end.
  std::map<uint64_t, uint64_t> follows;
  // The first job that was submitted after the host had seen this one end.
  std::atomic<uint64_t> seen_before{UINT64_MAX};

  // Once it runs, its threads have numbers that no other job's have. A copy or a fill has one.
  uint64_t first_thread = 0;
  uint64_t threads = 0;
  uint64_t all_before = 0;  // All threads with smaller numbers are of jobs that it follows.
  uint64_t launch = 0;      // Its number among the kernels that have run, or 0.
  const char* name = "kernel";
  ptx::Extent grid{}, block{};
};

// It comes after `before`.
std::shared_ptr<Job> NewJob(uint64_t stream, std::span<const Job* const> before);

// The host knows that it has ended, and with it all that it follows. It may be null.
void NoteSeen(const Job* job);

// Work has been ordered by a flag in memory, which may stand for anything that has begun. So all of
// that counts as ordered before whatever happens from now on.
void NoteHiddenOrder();

// Says which job this thread runs. It may be null.
class RunningJob {
 public:
  explicit RunningJob(std::shared_ptr<Job> job) : job_(std::move(job)) { current_ = this; }
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;
  ~RunningJob() { current_ = nullptr; }

  static std::shared_ptr<Job> Get() { return current_ != nullptr ? current_->job_ : nullptr; }

 private:
  static inline constinit thread_local const RunningJob* current_ = nullptr;
  std::shared_ptr<Job> job_;
};

// These give the running job its threads. The second does so only once.
const Job& StartKernel(const Launch& launch);
const Job& StartTransfer(const char* name);

const Job& JobOf(uint64_t thread);

// Tells which threads belong to jobs that come before one job. It is for one host thread.
class EarlierJobs {
 public:
  explicit EarlierJobs(const Job& job) : job_(job) {}

  bool Include(uint64_t thread) {
    return thread < job_.all_before || known_[0].Has(thread) || Find(thread);
  }

 private:
  struct Threads {
    bool Has(uint64_t thread) const { return thread - first < count; }
    uint64_t first = 0, count = 0;
  };

  bool Find(uint64_t thread);

  const Job& job_;
  std::array<Threads, 8> known_{};  // The latest first.
};

}  // namespace mycudart::cpu::checks
