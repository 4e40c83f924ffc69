#include "cli/publisher.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mycudart::cli {
namespace {

[[noreturn]] void WaitAndPublish(int program, const trace::LiveFile& file) try {
  // Or a pipe from the program would not end, and its folder could not be unmounted.
  dup2(program, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  std::filesystem::current_path("/");
  pollfd ended{STDIN_FILENO, POLLIN, 0};
  TEMP_FAILURE_RETRY(poll(&ended, 1, /*timeout=*/-1));
  file.Publish(trace::LiveFile::IfInUse::kWait);
  _exit(0);
} catch (const std::exception&) {
  _exit(1);
}

}  // namespace

void PublishAfterExit(const trace::LiveFile& file) {
  // A container's first process adopts orphans, and takes them along when it ends.
  if (getpid() == 1) return;
  const auto program = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  if (program < 0) return;
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    if (fork() == 0) WaitAndPublish(program, file);
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
  close(program);
}

}  // namespace mycudart::cli
