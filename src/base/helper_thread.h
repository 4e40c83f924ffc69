#pragma once
#include <pthread.h>

#include <csignal>
#include <thread>

namespace mycudart {

// A thread that is started while this lives takes none of the program's signals, save those of its
// own faults.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Throws std::system_error.
std::thread StartHelperThread(auto body) {
  const BlockedSignals blocked;
  return std::thread(std::move(body));
}

}  // namespace mycudart
