#include "layers/tracker/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>
#include <unordered_map>
#include <utility>

#include "base/log.h"
#include "base/mutex.h"
#include "base/no_cancel.h"
#include "base/settings.h"
#include "journal/debug_folder.h"

namespace mycudart::layers::tracker {
namespace {

using journal::Journal;

Journal* MakePrivateJournal() {
  if (&internal::built_in_journal != nullptr) return &internal::built_in_journal;
  void* start =
      mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return static_cast<Journal*>(start);
}

// In a file without a name, which `mycudart status` finds among the process's descriptors.
Journal* MapSharedJournal(int* file) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(Journal)) return nullptr;
  const int first = memfd_create(Journal::kFileName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  // If the program has closed its standard streams, what it prints must not land in here.
  *file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(first);
  const bool is_ready = fchmod(*file, S_IRUSR | S_IWUSR) == 0 &&
                        ftruncate(*file, sizeof(Journal)) == 0 &&
                        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
  void* start = is_ready
                    ? mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0)
                    : MAP_FAILED;
  if (start != MAP_FAILED) return static_cast<Journal*>(start);
  close(std::exchange(*file, -1));
  return nullptr;
}

std::string DebugFolder() { return std::getenv(settings::kDebugFolder.name) ?: ""; }

// Returns a socket that is connected to `mycudart debug`, or -1.
int ConnectToDebug() {
  const sockaddr_un address = journal::SocketIn(DebugFolder());
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (connect(sender, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return sender;
  close(sender);
  return -1;
}

// It reads the journal after the driver has aborted this process.
void SendToDebug(int file) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof file)> control{};
  const cmsghdr header{CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(control.data() + CMSG_LEN(0), &file, sizeof file);
  const msghdr message{nullptr, 0, nullptr, 0, control.data(), control.size(), 0};
  const int sender = ConnectToDebug();
  internal::debugging = TEMP_FAILURE_RETRY(sendmsg(sender, &message, MSG_NOSIGNAL)) >= 0;
  close(sender);
  if (IsDebugging()) return;
  Log(LogLevel::kError,
      Concat("`mycudart debug` cannot watch process ", getpid(), ", because ",
             file < 0 ? "it has no shim, or a limit on the size or number of its files"
                      : "that command has ended"));
}

}  // namespace

void OpenJournal(bool is_shared) {
  const NoCancel no_cancel;
  // Nothing that is called under it takes the dynamic linker's lock.
  static constinit Mutex mutex;
  const std::scoped_lock lock(mutex);
  if (internal::the_journal != nullptr) return;
  int file = -1;
  Journal* journal = (is_shared ? MapSharedJournal(&file) : nullptr) ?: MakePrivateJournal();
  madvise(journal, sizeof *journal, MADV_NOHUGEPAGE);
  internal::the_journal = journal;
  journal::Header& header = journal->header;
  Put(header.process, getpid());
  Put(header.clock, 1);
  Put(header.streams, 1);
  Put(header.text_bytes, 8);
  Put(header.name, KeepText(program_invocation_short_name));
  Put(header.version, journal::Header::kVersion);
  if (!DebugFolder().empty()) SendToDebug(file);
}

std::string OwnDumpPath() {
  return DebugFolder().empty() ? "" : journal::DumpIn(DebugFolder(), getpid());
}

bool IsWatched() { return IsDebugging() && close(ConnectToDebug()) == 0; }

journal::Text KeepText(std::string_view bytes, size_t quarters) noexcept try {
  static constinit Mutex mutex;
  static auto* const kept = new std::unordered_map<std::string_view, journal::Text>;
  const std::scoped_lock lock(mutex);
  if (const auto found = kept->find(bytes); found != kept->end()) return found->second;
  Journal& journal = TheJournal();
  const size_t first = Get(journal.header.text_bytes) / 8;
  const size_t end = first + 1 + journal::WordsFor(bytes.size());
  if (end > journal.texts.size() / 4 * quarters) return 0;
  Put(journal.texts[first], bytes.size());
  char* copy = reinterpret_cast<char*>(journal.texts.data() + first + 1);
  bytes.copy(copy, bytes.size());
  Put(journal.header.text_bytes, 8 * end);
  return (*kept)[{copy, bytes.size()}] = 8 * first;
} catch (const std::bad_alloc&) {
  return 0;
}

}  // namespace mycudart::layers::tracker
