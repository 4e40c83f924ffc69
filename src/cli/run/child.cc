#include "cli/run/child.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "cli/commands.h"

namespace mycudart::cli {

Child::Child(absl::FunctionRef<void()> become) {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&handled, signal);
  sigprocmask(SIG_BLOCK, &handled, &mask_before_);
  signals_ = OrFail(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals");
  // If it were ignored, there would be no status.
  const sighandler_t inherited = std::signal(SIGCHLD, SIG_DFL);
  id_ = OrFail(fork(), "start a process");
  if (id_ != 0) return;
  std::signal(SIGCHLD, inherited);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  try {
    become();
  } catch (const Failure& failure) {
    Say(failure.what());
    _exit(failure.status());
  } catch (const std::exception& exception) {
    Say(exception.what());
  }
  _exit(1);
}

Child::~Child() {
  Update();
  close(signals_);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Child::Update() {
  for (signalfd_siginfo signal{}; read(signals_, &signal, sizeof signal) > 0;) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGCHLD || number == SIGPIPE) continue;
    is_interrupted_ |= status_.has_value();
    // The terminal's signals reach the program by themselves, but for a session's leader's hang-up.
    const bool is_ours_alone =
        signal.ssi_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid());
    if (!status_ && is_ours_alone) kill(id_, number);
  }
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (child == id_) status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

int Child::Wait() {
  while (!status_) {
    pollfd event{signals_, POLLIN, 0};
    poll(&event, 1, /*timeout=*/-1);
    Update();
  }
  return *status_;
}

void ExitLikeChild(int status) {
  // A shell's loop stops at Ctrl-C only if the command has died of it.
  if (status == 128 + SIGINT) raise(SIGINT);
  if (status != 0) std::exit(status);
}

}  // namespace mycudart::cli
