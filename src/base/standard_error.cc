#include "base/standard_error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/no_cancel.h"

namespace mycudart {
namespace {

using FileId = std::pair<dev_t, ino_t>;  // Zeros for a descriptor that is closed.

FileId IdOf(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? FileId(status.st_dev, status.st_ino) : FileId();
}

bool ClosesOnExec(int descriptor) { return fcntl(descriptor, F_GETFD) == FD_CLOEXEC; }

constinit FileId original_stderr;
constinit bool is_original_known = false;

[[gnu::constructor(101)]] void NoteOriginalStderr() {
  const int error = errno;
  original_stderr = IdOf(STDERR_FILENO);
  is_original_known = true;
  errno = error;
}

// Test runners and notebooks redirect stderr for a while, and keep a copy of it to put back. One
// that closes on exec was not just inherited.
bool IsOriginalKept() {
  constexpr int kMostDescriptors = 1024;
  static constinit std::atomic<int> last_found{STDERR_FILENO + 1};
  const auto is_copy = [](int other) {
    return ClosesOnExec(other) && IdOf(other) == original_stderr;
  };
  if (is_copy(last_found)) return true;
  for (int other = STDERR_FILENO + 1; other < kMostDescriptors; ++other) {
    if (!is_copy(other)) continue;
    last_found = other;
    return true;
  }
  return false;
}

// After a program has closed descriptor 2, the next file that it opens gets that number. Nothing
// tells that from a redirection, so another file counts only with a sign that it is meant for this.
bool IsStillStderr() {
  const FileId now = IdOf(STDERR_FILENO);
  if (now == FileId() || ClosesOnExec(STDERR_FILENO)) return false;
  return !is_original_known || now == original_stderr || now == IdOf(STDOUT_FILENO) ||
         IsOriginalKept();
}

// Returns the error that stopped it, or 0.
int WriteAll(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, text.data(), text.size()));
    pollfd room{STDERR_FILENO, POLLOUT, 0};
    if (written < 0 && (errno != EAGAIN || poll(&room, 1, /*timeout=*/1000) != 1)) return errno;
    if (written > 0) text.remove_prefix(written);
  }
  return 0;
}

sigset_t SetOf(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void WriteWithoutSignals(std::string_view text) {
  const sigset_t blocked = SetOf({SIGPIPE, SIGXFSZ, SIGTTOU});
  sigset_t before;
  sigset_t pending;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  sigpending(&pending);
  const int error = WriteAll(text);
  const int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
  if ((error == EPIPE || error == EFBIG) && sigismember(&pending, raised) == 0) {
    const sigset_t ours = SetOf({raised});
    const timespec at_once{};
    sigtimedwait(&ours, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void WriteToStderr(std::string_view text) {
  const NoCancel no_cancel;
  const int error = errno;
  if (!text.empty() && IsStillStderr()) WriteWithoutSignals(text);
  errno = error;
}

}  // namespace mycudart
