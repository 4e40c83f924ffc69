#pragma once
#include <pthread.h>

namespace mycudart {

// Defers pthread_cancel while it lives. Cancelling unwinds, which would end the process if it
// reached a noexcept function.
class NoCancel {
 public:
  NoCancel() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancel(const NoCancel&) = delete;
  NoCancel& operator=(const NoCancel&) = delete;
  ~NoCancel() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace mycudart
