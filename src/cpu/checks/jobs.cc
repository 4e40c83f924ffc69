#include "cpu/checks/jobs.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

#include "cpu/checks/places.h"
#include "cpu/engine/launch.h"

namespace mycudart::cpu::checks {
namespace {

struct Jobs {
  static Jobs& Get() {
    static auto* const jobs = new Jobs;
    return *jobs;
  }

  bool IsUnseen(uint64_t stream, uint64_t number) const {
    const auto found = unseen.find(stream);
    return found != unseen.end() && found->second.front()->number <= number;
  }

  bool Precedes(const Job& earlier, const Job& later) const {
    if (earlier.seen_before <= later.number || earlier.first_thread < ordered_below) return true;
    const auto last = later.follows.find(earlier.stream);
    return last != later.follows.end() && earlier.number <= last->second;
  }

  auto FirstAfter(uint64_t thread) const {
    return std::ranges::upper_bound(started, thread, {}, &Job::first_thread);
  }

  void Start(const std::shared_ptr<Job>& job, uint64_t threads) {
    uint64_t& known = all_before[job->stream];
    if (!started.empty() && Precedes(*started.back(), *job))
      known = std::max(known, started.back()->all_before);
    const auto other = std::find_if(FirstAfter(std::max<uint64_t>(known, 1) - 1), started.cend(),
                                    [&](const auto& earlier) { return !Precedes(*earlier, *job); });
    job->all_before = known = other != started.end() ? (*other)->first_thread : next_thread.load();
    started.push_back(job);
    job->threads = threads;
    job->first_thread = next_thread.fetch_add(threads);
  }

  std::mutex mutex;
  uint64_t submitted = 0;
  uint64_t launches = 0;
  std::map<uint64_t, std::deque<std::shared_ptr<Job>>> unseen;  // By stream. None is empty.
  std::vector<std::shared_ptr<Job>> started;                    // By their first threads.
  std::map<uint64_t, uint64_t> all_before;  // By stream, that of the job that began last.
  std::atomic<uint64_t> next_thread{1};
  std::atomic<uint64_t> ordered_below{0};  // See NoteHiddenOrder.
};

}  // namespace

std::shared_ptr<Job> NewJob(uint64_t stream, std::span<const Job* const> before) {
  auto job = std::make_shared<Job>();
  job->stream = stream;
  job->site = ReadHostSite();
  Jobs& jobs = Jobs::Get();
  const std::scoped_lock lock(jobs.mutex);
  job->number = ++jobs.submitted;
  for (const Job* earlier : before) {
    for (const auto& [other, number] : earlier->follows) {
      if (jobs.IsUnseen(other, number)) job->follows[other] = std::max(job->follows[other], number);
    }
  }
  job->follows[stream] = job->number;
  jobs.unseen[stream].push_back(job);
  return job;
}

void NoteSeen(const Job* job) {
  if (job == nullptr) return;
  Jobs& jobs = Jobs::Get();
  const std::scoped_lock lock(jobs.mutex);
  for (const auto& [stream, number] : job->follows) {
    while (jobs.IsUnseen(stream, number)) {
      auto& queue = jobs.unseen[stream];
      queue.front()->seen_before = jobs.submitted + 1;
      queue.pop_front();
      if (queue.empty()) jobs.unseen.erase(stream);
    }
  }
}

void NoteHiddenOrder() {
  Jobs& jobs = Jobs::Get();
  if (jobs.ordered_below == jobs.next_thread) return;
  const std::scoped_lock lock(jobs.mutex);
  jobs.ordered_below = jobs.next_thread.load();
}

const Job& StartKernel(const Launch& launch) {
  const std::shared_ptr<Job> job = RunningJob::Get();
  Jobs& jobs = Jobs::Get();
  const std::scoped_lock lock(jobs.mutex);
  job->launch = ++jobs.launches;
  job->grid = launch.grid;
  job->block = launch.block;
  jobs.Start(job, launch.BlockCount() * launch.ThreadsPerBlock());
  return *job;
}

const Job& StartTransfer(const char* name) {
  const std::shared_ptr<Job> job = RunningJob::Get();
  if (job->threads != 0) return *job;
  const std::scoped_lock lock(Jobs::Get().mutex);
  job->name = name;
  Jobs::Get().Start(job, 1);
  return *job;
}

const Job& JobOf(uint64_t thread) {
  Jobs& jobs = Jobs::Get();
  const std::scoped_lock lock(jobs.mutex);
  const auto after = jobs.FirstAfter(thread);
  return **(after != jobs.started.begin() ? after - 1 : after);
}

bool EarlierJobs::Find(uint64_t thread) {
  auto* found = std::ranges::find_if(known_, [=](const Threads& some) { return some.Has(thread); });
  if (found == known_.end()) {
    const Job& other = JobOf(thread);
    if (!Jobs::Get().Precedes(other, job_)) return false;
    *--found = {other.first_thread, other.threads};
  }
  std::rotate(known_.begin(), found, found + 1);
  return true;
}

}  // namespace mycudart::cpu::checks
