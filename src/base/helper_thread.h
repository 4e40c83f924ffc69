#pragma once
#include <absl/cleanup/cleanup.h>
#include <pthread.h>

#include <csignal>
#include <thread>

namespace mycudart {

// Starts a thread that takes none of the program's signals, save those of its own faults. Throws
// std::system_error.
std::thread StartHelperThread(auto body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread(std::move(body));
}

}  // namespace mycudart
