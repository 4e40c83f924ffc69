#include "cli/debug/watched_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "cli/commands.h"
#include "journal/debug_folder.h"

namespace mycudart::cli {

constexpr long kPidfdOpen = 434;  // On every processor. Older headers lack it.

WatchedProcess::WatchedProcess(pid_t id, std::shared_ptr<const journal::Journal> journal,
                               std::string folder, ReportFile& reports)
    : id_(id),
      pidfd_(static_cast<int>(syscall(kPidfdOpen, id, 0))),
      journal_(std::move(journal)),
      folder_(std::move(folder)),
      reports_(reports) {}

WatchedProcess::~WatchedProcess() { close(pidfd_); }

WatchedProcess::Seconds WatchedProcess::Check(Seconds patience) {
  // Time for which the job and this command were stopped, as by Ctrl-Z, does not count.
  const auto now = std::chrono::steady_clock::now();
  const Seconds step = std::min<Seconds>(now - std::exchange(last_check_, now), Seconds(1));
  const bool has_ended = HasEnded();
  CheckShortage(step, has_ended);
  if (has_ended || journal::Get(journal_->header.fault) != 0 || IsDumpSettled()) Conclude();
  // Its own handler of that signal may hang.
  if (!has_ended && aborted_at_ && now - *aborted_at_ > Seconds(5)) kill(id_, SIGKILL);
  if (has_ended || aborted_at_ || IsDumpGrowing()) return {};

  const auto before = std::exchange(blocked_, {});
  Seconds longest{};
  for (const journal::OpenCall& call : journal::ReadOpenCalls(*journal_)) {
    Trouble& blocked = blocked_[{call.thread, call.identity}];
    if (const auto known = before.find({call.thread, call.identity}); known != before.end())
      blocked = {known->second.time + step, known->second.is_reported};
    longest = std::max(longest, blocked.time);
    if (blocked.time >= patience && !std::exchange(blocked.is_reported, true))
      reports_.Add(Reporter(*journal_, sites_).OfBlockedCall(call, blocked.time.count()));
  }
  return longest;
}

void WatchedProcess::RequestDump() {
  if (blocked_.empty()) return;
  const std::string path = journal::PipeIn(folder_, journal::Get(journal_->header.process));
  const int pipe = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  is_dump_requested_ = write(pipe, "1", 1) == 1;
  close(pipe);
  if (!is_dump_requested_)
    Say("the driver takes no request for a GPU core dump here, so the line that the GPU is at is "
        "not known");
}

bool WatchedProcess::IsDumping() const {
  return !is_concluded_ && !HasEnded() && (is_dump_requested_ || IsDumpGrowing());
}

void WatchedProcess::Conclude() {
  if (std::exchange(is_concluded_, true)) return;
  const bool ends = journal::IsAborted(journal::Get(journal_->header.fault), DumpPath());
  if (access(DumpPath().c_str(), F_OK) == 0) {
    ReportDump();
  } else if (is_dump_requested_) {
    Say("the driver wrote no GPU core dump, so the line that the GPU was at is not known");
  } else if (journal::Get(journal_->header.fault) != 0) {
    has_faulted_ = true;
    reports_.Add(Reporter(*journal_, sites_).OfSuspects("The driver wrote no GPU core dump"));
  }
  if (ends && !HasEnded()) {
    kill(id_, SIGABRT);
    aborted_at_ = std::chrono::steady_clock::now();
  }
  unlink(DumpPath().c_str());
}

void WatchedProcess::ReportDump() {
  has_faulted_ = !is_dump_requested_;
  Reporter reporter(*journal_, sites_);
  std::string why =
      is_dump_requested_ ? "no kernel was running on the GPU" : "The GPU core dump shows no kernel";
  try {
    const dump::CoreDump dump = ReadDump();
    if (!dump.exception.empty() || is_dump_requested_) {
      for (const Account& account : reporter.OfDump(dump)) reports_.Add(account);
      if (!dump.stops.empty() && !dump.stops.front().function.empty()) return;
    }
  } catch (const std::runtime_error& error) {
    why = Concat("The GPU core dump cannot be read (", error.what(), ")");
  }
  if (is_dump_requested_) return Say(why);
  reports_.Add(reporter.OfSuspects(why));
}

// One that lasts half a second, or to the end, has not been cured by trying again.
void WatchedProcess::CheckShortage(Seconds step, bool is_final) {
  constexpr int kMostBeforeTheEnd = 2;
  const journal::Time time = journal::Get(journal_->header.shortage.time);
  shortage_.time += step;
  if (std::exchange(shortage_time_, time) != time) shortage_ = {};
  const bool has_lasted = shortage_.time > Seconds(0.5) && shortages_reported_ < kMostBeforeTheEnd;
  if (time == 0 || !(has_lasted || is_final) || std::exchange(shortage_.is_reported, true)) return;
  ++shortages_reported_;
  reports_.Add(Reporter(*journal_, sites_).OfShortage());
}

bool WatchedProcess::HasEnded() const {
  pollfd ended{pidfd_, POLLIN, 0};
  return pidfd_ >= 0 ? poll(&ended, 1, 0) == 1 : kill(id_, 0) != 0;
}

// Meanwhile the process's calls block, which is no hang.
bool WatchedProcess::IsDumpGrowing() const {
  struct stat status{};
  return stat(DumpPath().c_str(), &status) == 0 && time(nullptr) - status.st_mtime < 30;
}

// For a process that makes no further call. The pause lets one that does print an assertion's text.
// On a busy GPU, a call that has met the fault may take many seconds to get that far.
bool WatchedProcess::IsDumpSettled() const try {
  struct stat status{};
  if (is_concluded_ || stat(DumpPath().c_str(), &status) != 0) return false;
  const bool is_in_call = !is_dump_requested_ && !journal::ReadOpenCalls(*journal_).empty();
  if (time(nullptr) - status.st_mtime < (is_in_call ? 25 : 2)) return false;
  ReadDump();
  return true;
} catch (const std::runtime_error&) {
  return !IsDumpGrowing();
}

// The driver may still be changing the file. If that were mapped and got shorter, SIGBUS would end
// this command without a report.
dump::CoreDump WatchedProcess::ReadDump() const {
  std::ostringstream bytes;
  bytes << std::ifstream(DumpPath(), std::ios::binary).rdbuf();
  return dump::ReadCoreDump(bytes.view());
}

std::string WatchedProcess::DumpPath() const {
  return journal::DumpIn(folder_, journal::Get(journal_->header.process));
}

}  // namespace mycudart::cli
