#pragma once
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <functional>

#include "base/futex.h"
#include "base/guarded.h"
#include "base/helper_thread.h"
#include "base/wait.h"

namespace mycudart::recorder {

// Has a thread of its own call `tick` again and again, until the process begins to exit. Then it
// calls `last`. A forked child has no such thread, and calls neither.
inline void StartTicker(
    std::chrono::milliseconds period, std::function<void()> tick, void (*last)() = [] {}) {
  struct Ticker {
    pid_t owner = getpid();
    Futex is_stopping{0};
    std::atomic<bool> has_stopped{false};
  };
  auto* const ticker = new Ticker;  // The thread may outlast every destructor.
  StartHelperThread([=, tick = std::move(tick)] {
    for (SleepWhile(ticker->is_stopping, 0, period); ticker->is_stopping == 0;
         SleepWhile(ticker->is_stopping, 0, period)) {
      Guarded(tick);
    }
    Guarded(last);
    ticker->has_stopped = true;
  }).detach();
  // If exit is called from a signal handler, that thread may hold a lock that the ticker needs.
  const auto stop = [](int /*status*/, void* data) {
    Ticker& stopping = *static_cast<Ticker*>(data);
    if (stopping.owner != getpid()) return;
    stopping.is_stopping = 1;
    WakeSleepers(stopping.is_stopping);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    const NoCancel no_cancel;
    WaitUntil([&] { return stopping.has_stopped || std::chrono::steady_clock::now() > deadline; });
  };
  on_exit(stop, ticker);
}

}  // namespace mycudart::recorder
