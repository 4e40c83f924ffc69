#pragma once
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <mutex>

#include "base/guarded.h"
#include "base/helper_thread.h"

namespace mycudart::recorder {

// Has a thread of its own call `tick` again and again, until the process begins to exit. Then it
// calls `last`. A forked child has no such thread, and calls neither.
inline void StartTicker(
    std::chrono::milliseconds period, std::function<void()> tick, void (*last)() = [] {}) {
  struct Ticker {
    void (*last)();
    pid_t owner = getpid();
    std::mutex mutex{};
    bool has_stopped = false;
  };
  auto* const ticker = new Ticker{last};  // The thread may outlast every destructor.
  const auto stop = [](int /*status*/, void* data) {
    Ticker& stopping = *static_cast<Ticker*>(data);
    if (stopping.owner != getpid()) return;
    const std::scoped_lock lock(stopping.mutex);
    stopping.has_stopped = true;
    Guarded(stopping.last);
  };
  on_exit(stop, ticker);
  StartHelperThread([=, tick = std::move(tick)] {
    while (true) {
      std::this_thread::sleep_for(period);
      const std::scoped_lock lock(ticker->mutex);
      if (ticker->has_stopped) return;
      Guarded(tick);
    }
  }).detach();
}

}  // namespace mycudart::recorder
