#include "cpu/engine/helpers.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>

#include "base/cpus.h"
#include "base/helper_thread.h"

namespace mycudart::cpu {
namespace {

struct Job {
  absl::FunctionRef<void()> work;
  unsigned wanted = 0;
  unsigned running = 0;
};

struct HelperPool {
  std::mutex mutex;
  std::condition_variable has_job, has_ended;
  std::deque<Job*> jobs;  // That want more helpers.
  unsigned threads = 0;
};

void Help(HelperPool& pool) {
  std::unique_lock lock(pool.mutex);
  while (true) {
    pool.has_job.wait(lock, [&] { return !pool.jobs.empty(); });
    Job& job = *pool.jobs.front();
    if (--job.wanted == 0) pool.jobs.pop_front();
    ++job.running;
    lock.unlock();
    job.work();
    lock.lock();
    if (--job.running == 0) pool.has_ended.notify_all();
  }
}

void StartHelpers(HelperPool& pool, unsigned count) try {
  for (; pool.threads < count; ++pool.threads) StartHelperThread([&] { Help(pool); }).detach();
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
}

}  // namespace

unsigned WorkerCount() {
  static const unsigned count = std::max(AllowedCpus(), 1);
  return count;
}

void RunWithHelpers(uint64_t most, absl::FunctionRef<void()> work) {
  if (most == 0 || WorkerCount() == 1) return work();
  static auto& pool = *new HelperPool;
  Job job{work, static_cast<unsigned>(std::min<uint64_t>(most, WorkerCount() - 1))};
  std::unique_lock lock(pool.mutex);
  StartHelpers(pool, job.wanted);
  pool.jobs.push_back(&job);
  lock.unlock();
  pool.has_job.notify_all();
  work();
  lock.lock();
  std::erase(pool.jobs, &job);
  pool.has_ended.wait(lock, [&] { return job.running == 0; });
}

}  // namespace mycudart::cpu
