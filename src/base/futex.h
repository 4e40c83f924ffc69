// Sleeping until a word changes. Unlike a condition variable, it has no lock that the code which a
// signal interrupts could be holding.
#pragma once
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>

namespace mycudart {

using Futex = std::atomic<uint32_t>;

// Returns at once unless `word` is `value`, and may return early.
inline void SleepWhile(Futex& word, uint32_t value,
                       std::chrono::nanoseconds most = std::chrono::nanoseconds::max()) {
  const timespec timeout{most.count() / std::nano::den, most.count() % std::nano::den};
  const int error = errno;
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout);
  errno = error;
}

inline void WakeSleepers(Futex& word, int count = INT_MAX) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, count);
}

}  // namespace mycudart
