#include "trace/live_file.h"

#include <absl/cleanup/cleanup.h>
#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "base/no_cancel.h"
#include "base/output_file.h"
#include "trace/recording.h"

namespace mycudart::trace {
namespace {

namespace fs = std::filesystem;

// Each is a byte of the live file, on which processes take locks.
enum class LockOn : uint8_t {
  kUse,    // Shared by all that have joined, and exclusive for publishing.
  kSetUp,  // Exclusive, while one joins.
};

// False only if another holds the lock, so a file system without locks can still be recorded to.
bool SetLock(int file, LockOn byte, short type, int command = F_OFD_SETLKW) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_start = static_cast<off_t>(byte);
  lock.l_len = 1;
  return TEMP_FAILURE_RETRY(fcntl(file, command, &lock)) == 0 ||
         (errno != EAGAIN && errno != EACCES);
}

// A file may have been moved while we waited for its lock.
bool IsStillAt(int file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

// Another process of the trace may move the file away and back meanwhile. So a file is refused for
// what was seen of it, and never because it could not be found.
void RequireReplaceable(const fs::path& name) {
  const std::string_view magic(kFileMagic.data(), kFileMagic.size());
  std::error_code absent;
  const fs::file_status status = fs::status(name, absent);
  const bool is_special = exists(status) && !is_regular_file(status);
  const bool is_unreadable = access(name.c_str(), R_OK) != 0 && errno == EACCES && !IsVacant(name);
  const std::string start = is_special ? "" : ReadStart(name, magic.size());
  if (!is_special && !is_unreadable && (start.empty() || start == magic)) return;
  throw std::runtime_error(Concat("cannot record to ", name.native(), ": it is not a ",
                                  is_special ? "regular file" : "recording",
                                  ", and is left as it is. Choose another name for the recording"));
}

}  // namespace

std::optional<FileHeader> ReadFileHeader(const fs::path& path) {
  FileHeader header{.magic = {}};
  const std::string bytes = ReadStart(path, sizeof header);
  if (bytes.size() == sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  return header.magic == kFileMagic ? std::optional(header) : std::nullopt;
}

LiveFile::LiveFile(fs::path name, uint64_t origin)
    : name_(std::move(name)), path_(Beside(name_, Concat(".", origin, ".live"))), origin_(origin) {}

LiveFile LiveFile::Prepare(const fs::path& name, uint64_t origin) {
  RequireReplaceable(name);
  LiveFile file(FollowLinks(name), origin);
  if (!exists(file.name_)) {
    CreateRecording(file.name_, origin);
    return file;
  }
  for (const fs::path& path : {file.name_, file.name_.parent_path()}) {
    if (access(path.c_str(), W_OK) != 0) ThrowCannotWrite(path);
  }
  Recover(file.name_);  // Or its live file would be left behind for good.
  return file;
}

std::optional<LiveFile> LiveFile::Recover(const fs::path& name) {
  const std::optional<FileHeader> header = ReadFileHeader(name);
  if (!header || header->stop_error != kPlaceholder) return std::nullopt;
  LiveFile file(FollowLinks(name), header->origin);
  try {
    file.Publish();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it can be read where it is.
  }
  return exists(file.path_) ? std::optional(file) : std::nullopt;
}

std::optional<FileHeader> LiveFile::Header() const {
  const NoCancel no_cancel;
  for (const fs::path& path : {path_, name_}) {
    if (const std::optional<FileHeader> header = ReadFileHeader(path); IsOurs(header))
      return header;
  }
  return std::nullopt;
}

void LiveFile::Join() {
  const NoCancel no_cancel;
  RequireReplaceable(name_);
  // A try fails only when some process makes progress, unless inode numbers are not to be trusted.
  for (int tries = 0; tries < 1000; ++tries) {
    if (TryToJoin()) return;
  }
  ThrowCannotWrite(path_, ESTALE);
}

// False if the live file has been replaced meanwhile.
bool LiveFile::TryToJoin() {
  const int file = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file < 0) ThrowCannotWrite(path_);
  const absl::Cleanup closer = [file] {
    SetLock(file, LockOn::kSetUp, F_UNLCK);
    close(file);
  };
  SetLock(file, LockOn::kUse, F_RDLCK);
  SetLock(file, LockOn::kSetUp, F_WRLCK);
  if (!IsStillAt(file, path_)) return false;

  const std::optional<FileHeader> named = ReadFileHeader(name_);
  const bool has_placeholder = named && IsOurs(named) && named->stop_error == kPlaceholder;
  if (IsVacant(path_)) {
    if (IsOurs(named) && !has_placeholder) {
      fs::rename(name_, path_);
    } else {
      CopyPermissions(name_, file);
      CreateRecording(path_, origin_);
    }
    return false;
  }
  if (!has_placeholder) CreateRecording(name_, origin_, kPlaceholder);
  void* mapped = mmap(nullptr, kPage, PROT_NONE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) ThrowCannotWrite(path_);
  membership_ = mapped;
  return true;
}

void LiveFile::Leave() {
  if (membership_ != nullptr) munmap(std::exchange(membership_, nullptr), kPage);
}

void LiveFile::Publish(IfInUse if_in_use) const {
  const NoCancel no_cancel;
  const int file = open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return;
  const absl::Cleanup closer = [file] {
    SetLock(file, LockOn::kUse, F_UNLCK);  // A child that was forked just now has the file too.
    close(file);
  };
  const int command = if_in_use == IfInUse::kWait ? F_OFD_SETLKW : F_OFD_SETLK;
  if (!SetLock(file, LockOn::kUse, F_WRLCK, command) || !IsStillAt(file, path_)) return;
  if (IsVacant(path_)) {  // Its maker was killed, or has yet to lock it and will start again.
    fs::remove(path_);
  } else if (IsVacant(name_) || IsOurs(ReadFileHeader(name_))) {
    fs::rename(path_, name_);
  } else {
    throw std::runtime_error(Concat("something else has been written to ", name_.native(),
                                    ", so the recording stays in ", path_.native()));
  }
}

}  // namespace mycudart::trace
