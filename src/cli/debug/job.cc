#include "cli/debug/job.h"

#include <poll.h>
#include <sys/prctl.h>

#include <csignal>
#include <filesystem>
#include <list>

#include "base/settings.h"
#include "cli/debug/descendants.h"
#include "cli/debug/journal_file.h"
#include "cli/debug/watched_process.h"
#include "cli/run/child.h"
#include "cli/run/program.h"
#include "cli/temporary_folder.h"
#include "journal/debug_folder.h"

namespace mycudart::cli {
namespace {

using Seconds = WatchedProcess::Seconds;

constexpr int kTimedOut = 124;  // As timeout(1) has it.

// See journal/debug_folder.h.
int Listen(const std::string& folder) {
  // The driver would take a % for a placeholder.
  if (journal::SocketIn(folder).sun_path[0] == '\0' || folder.find('%') < folder.size())
    throw Failure("set TMPDIR to a path of at most 80 bytes, and without a %", 2);
  const int listener =
      OrFail(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket");
  const int yes = 1;
  const sockaddr_un address = journal::SocketIn(folder);
  setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  OrFail(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address),
         "make a socket in " + folder);
  return listener;
}

// Without its memory, a dump takes under a second. It has the kernel's arguments all the same.
void AskForDumps(const std::string& folder, bool on_request) {
  setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1", 1);
  setenv("CUDA_COREDUMP_FILE", journal::DumpIn(folder, "%p").c_str(), 1);
  setenv("CUDA_COREDUMP_GENERATION_FLAGS",
         "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,"
         "skip_constbank_memory,skip_abort",
         1);
  if (!on_request) return;
  setenv("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1", 1);
  setenv("CUDA_COREDUMP_PIPE", journal::PipeIn(folder, "%p").c_str(), 1);
}

class Job {
 public:
  Job(const DebugOptions& options, const std::vector<std::string>& command)
      : options_(options), reports_(options.output, options.json), root_(Start(command)) {}

  int Run() {
    const Seconds timeout(options_.timeout_seconds.value_or(INFINITY));
    bool has_timed_out = false;
    // A process that uses CUDA may outlast the one that started it.
    while (!has_timed_out && (!root_.status() || (!processes_.empty() && !root_.is_interrupted())))
      has_timed_out = Poll(std::min(Seconds(options_.hang_seconds), timeout)) >= timeout;
    if (has_timed_out) {
      Say("ending the job, which has been blocked for longer than --timeout");
      for (WatchedProcess& process : processes_) process.RequestDump();
    }
    Receive();
    PollWhile(Seconds(60),
              [&] { return std::ranges::any_of(processes_, &WatchedProcess::IsDumping); });
    if (has_timed_out) EndAll();
    for (WatchedProcess& process : processes_) {
      process.Conclude();
      has_faulted_ |= process.has_faulted();
    }
    NoteUnclaimedDumps();
    reports_.Finish();
    if (has_timed_out) return kTimedOut;
    return root_.status() == 0 && has_faulted_ ? 1 : root_.status().value_or(1);
  }

 private:
  Child Start(const std::vector<std::string>& command) {
    settings::kDebugFolder.Set(folder_.path());
    AskForDumps(folder_.path(), options_.timeout_seconds.has_value());
    // So that EndAll finds orphans.
    if (options_.timeout_seconds) prctl(PR_SET_CHILD_SUBREAPER, 1);
    return Child([&] { Become(command); });
  }

  // Returns for how long the oldest call of the job has blocked.
  Seconds Poll(Seconds patience) {
    std::array<pollfd, 2> files = {{{root_.events(), POLLIN, 0}, {listener_, POLLIN, 0}}};
    poll(files.data(), files.size(), /*timeout=*/100);
    root_.Update();
    Receive();
    Seconds longest{};
    processes_.remove_if([&](WatchedProcess& process) {
      const bool had_ended = process.HasEnded();
      longest = std::max(longest, process.Check(patience));
      has_faulted_ |= process.has_faulted();
      return had_ended;
    });
    return longest;
  }

  void PollWhile(Seconds most, const auto& condition) {
    const auto end = std::chrono::steady_clock::now() + most;
    while (condition() && std::chrono::steady_clock::now() < end) Poll(Seconds(INFINITY));
  }

  // Takes on the processes that have sent their journals.
  void Receive() {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(sizeof(int))>
        control{};
    while (true) {
      msghdr message{};
      message.msg_control = control.data();
      message.msg_controllen = control.size();
      if (recvmsg(listener_, &message, MSG_CMSG_CLOEXEC) < 0) return;
      ucred sender{};
      int file = -1;
      for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
           part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_CREDENTIALS)
          std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
        if (part->cmsg_type == SCM_RIGHTS) std::memcpy(&file, CMSG_DATA(part), sizeof file);
      }
      if (auto journal = MapJournal(file)) {
        // After an exec.
        processes_.remove_if([&](const WatchedProcess& old) { return old.id() == sender.pid; });
        processes_.emplace_back(sender.pid, std::move(journal), folder_.path(), reports_);
      } else {
        Say(Concat("process ", sender.pid,
                   " cannot be watched: it may have another release's shim"));
      }
      close(file);
    }
  }

  void EndAll() {
    for (const int signal : {SIGTERM, SIGKILL}) {
      for (const pid_t process : DescendantsOf(getpid())) kill(process, signal);
      PollWhile(Seconds(3), [] { return !DescendantsOf(getpid()).empty(); });
    }
  }

  // A child that has lost the shim, say, still has the driver's variables.
  void NoteUnclaimedDumps() {
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path(), gone)) {
      if (entry.path().extension() != ".dump") continue;
      has_faulted_ = true;
      Say(Concat("the GPU has faulted in process ", entry.path().stem().native(),
                 ", which could not be watched"));
    }
  }

  const DebugOptions& options_;
  ReportFile reports_;
  TemporaryFolder folder_;
  int listener_ = Listen(folder_.path());
  Child root_;
  std::list<WatchedProcess> processes_;
  bool has_faulted_ = false;
};

}  // namespace

int RunJob(const DebugOptions& options, const std::vector<std::string>& command) {
  return Job(options, command).Run();
}

}  // namespace mycudart::cli
