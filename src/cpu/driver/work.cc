#include "cpu/driver/work.h"

#include <system_error>

#include "base/helper_thread.h"

namespace mycudart::standin {

void Completion::Wait() {
  uint32_t pending = kPending;
  state_.compare_exchange_strong(pending, kAwaited);
  while (!IsReached()) SleepWhile(state_, kAwaited);
}

void Completion::Reach() {
  time_ = std::chrono::steady_clock::now();
  if (state_.exchange(kReached) == kAwaited) WakeSleepers(state_);
}

CUresult Task::Run() {
  for (const Marker& marker : after) marker->Wait();
  CUresult result = CUDA_SUCCESS;
  try {
    const cpu::checks::RunningJob running(done->job);
    if (work && (runs_after_fault || activity->fault == CUDA_SUCCESS)) result = work();
  } catch (const std::bad_alloc&) {
    result = CUDA_ERROR_OUT_OF_MEMORY;
  }
  if (CUresult none = CUDA_SUCCESS; result != none) {
    activity->fault.compare_exchange_strong(none, result);
    activity->is_stopping = true;
  }
  work = nullptr;  // What it holds is free by the time that anybody sees it done.
  done->Reach();
  return activity->fault;
}

void TaskQueue::Add(Task task) try {
  const std::scoped_lock lock(mutex_);
  if (!has_thread_) StartHelperThread([self = shared_from_this()] { self->Serve(); }).detach();
  has_thread_ = true;
  tasks_.push_back(std::move(task));
  has_task_.notify_one();
} catch (const std::system_error&) {
  throw std::bad_alloc();
}

void TaskQueue::Serve() {
  constexpr std::chrono::milliseconds kLongestIdle(200);
  std::unique_lock lock(mutex_);
  while (has_task_.wait_for(lock, kLongestIdle, [&] { return !tasks_.empty(); })) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task.Run();
    lock.lock();
  }
  has_thread_ = false;
}

}  // namespace mycudart::standin
