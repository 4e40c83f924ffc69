// A mutex that refuses the thread that holds it, where std::mutex would hang.
//
// Many programs call exit from a signal handler. That runs exit handlers, which call us, on top of
// whatever the thread was doing. What the mutex guards may then be half changed, so the call has to
// do without it, as it does when memory runs out.
#pragma once
#include <pthread.h>

#include <mutex>
#include <new>

#include "base/futex.h"

namespace mycudart {

class Mutex {
 public:
  struct HeldByThisThread : std::bad_alloc {};

  bool try_lock() {
    pthread_t nobody = 0;
    return holder_.compare_exchange_strong(nobody, pthread_self());
  }

  void lock() {
    if (!try_lock()) [[unlikely]]
      WaitAndLock();
  }

  void unlock() {
    holder_ = 0;
    if (is_contended_ != 0 && is_contended_.exchange(0) != 0) [[unlikely]]
      WakeSleepers(is_contended_, 1);
  }

 private:
  // Whoever has slept marks it again, since others may be sleeping still.
  [[gnu::cold]] void WaitAndLock() {
    if (holder_ == pthread_self()) throw HeldByThisThread();
    for (is_contended_ = 1; !try_lock(); is_contended_ = 1) SleepWhile(is_contended_, 1);
  }

  std::atomic<pthread_t> holder_{0};
  Futex is_contended_{0};
};

}  // namespace mycudart
