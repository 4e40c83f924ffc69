#include "trace/format/live_file.h"

#include <cstring>
#include <utility>

#include "base/no_cancel.h"
#include "output/file.h"

namespace mycudart::trace {
namespace {

namespace fs = std::filesystem;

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

// A run of an older release may have left a placeholder, whose header has this error.
constexpr uint32_t kPlaceholder = EINPROGRESS;

bool IsFree(const fs::path& name) {
  return IsVacant(name) || ReadFileHeader(name).value_or(FileHeader{}).stop_error == kPlaceholder;
}

// False if `to` is taken, or `from` is gone.
bool Move(const fs::path& from, const fs::path& to) {
  int result = renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
  // NFS lacks that flag, and has hard links. Some file systems have neither.
  if (result != 0 && errno == EINVAL)
    result = link(from.c_str(), to.c_str()) ?: unlink(from.c_str());
  if (result != 0 && errno != EEXIST && errno != ENOENT && !exists(to))
    result = rename(from.c_str(), to.c_str());
  if (result != 0 && errno != EEXIST && errno != ENOENT) ThrowCannotWrite(to);
  return result == 0;
}

}  // namespace

std::optional<FileHeader> ReadFileHeader(const fs::path& path) {
  FileHeader header{.magic = {}};
  const std::string bytes = ReadStart(path, sizeof header);
  if (bytes.size() == sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  return header.magic == kFileMagic ? std::optional(header) : std::nullopt;
}

fs::path FindRecording(const fs::path& name) {
  if (!IsFree(name)) return name;
  const fs::path real = FollowLinks(name);
  std::optional<LiveFile> newest;
  auto newest_time = fs::file_time_type::min();
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(real.parent_path(), error)) {
    const auto header = entry.path().extension() == ".live" ? ReadFileHeader(entry) : std::nullopt;
    if (!header || LiveFile(real, header->origin).path() != entry.path()) continue;
    if (const auto time = entry.last_write_time(error); time > newest_time) {
      newest_time = time;
      newest.emplace(real, header->origin);
    }
  }
  if (!newest) return name;
  try {
    newest->Publish();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is read where it is.
  }
  return exists(newest->path()) ? newest->path() : name;
}

fs::path CheckName(const fs::path& name) {
  RequireReplaceable(name);
  fs::path real = FollowLinks(name);
  if (access(real.parent_path().c_str(), W_OK) != 0 ||
      (exists(real) && access(real.c_str(), W_OK) != 0))
    ThrowCannotWrite(real);
  FindRecording(real);  // Or the live file of a run that was killed would be left behind for good.
  return real;
}

LiveFile::LiveFile(fs::path name, uint64_t origin)
    : name_(std::move(name)), path_(Beside(name_, Concat(".", origin, ".live"))), origin_(origin) {}

bool LiveFile::IsOurs(const fs::path& path) const {
  const std::optional<FileHeader> header = ReadFileHeader(path);
  return header && header->origin == origin_ && header->stop_error != kPlaceholder;
}

std::optional<FileHeader> LiveFile::Header() const {
  const NoCancel no_cancel;
  if (const std::optional<FileHeader> header = ReadFileHeader(path_)) return header;
  return IsOurs(name_) ? ReadFileHeader(name_) : std::nullopt;
}

// False if another process was quicker.
bool LiveFile::Create() const {
  RequireReplaceable(name_);
  Replacement file(name_, EmptyRecording(origin_));
  if (!Move(file.path(), path_)) return false;
  file.Release();
  return true;
}

// Other processes may create, publish or take back the file at any moment.
std::unique_ptr<Recording> LiveFile::Open() const {
  const NoCancel no_cancel;
  for (int tries = 0; tries < 1000; ++tries) {
    const bool is_first = !exists(path_) && Create();
    auto recording = std::make_unique<Recording>(path_, name_);
    if (recording->header().origin != origin_) continue;
    if (recording->HasChunks()) return recording;
    if (IsOurs(name_)) {
      std::error_code taken;
      fs::rename(name_, path_, taken);  // This replaces the empty one.
    } else if (recording->IsAt(path_)) {
      if (is_first && ReadFileHeader(name_) && !IsOurs(name_)) fs::remove(name_);
      return recording;
    }
  }
  ThrowCannotWrite(path_, ESTALE);
}

void LiveFile::Publish() const {
  const NoCancel no_cancel;
  if (!IsOurs(path_) || HasWriters(ReadStart(path_, kPage))) return;
  if (Move(path_, name_)) return;
  // The name is looked at only once, since other processes may move this recording there and away.
  std::error_code gone;
  const bool is_empty = fs::file_size(name_, gone) == 0;
  const std::string start = is_empty ? "" : ReadStart(name_, sizeof(FileHeader));
  const auto header = FromBytes<FileHeader>(start);
  const bool is_recording = start.size() == sizeof header && header.magic == kFileMagic;
  if (is_empty || (is_recording && header.stop_error == kPlaceholder))
    return fs::rename(path_, name_, gone);
  if (start.empty() || (is_recording && header.origin == origin_)) return;
  throw std::runtime_error(Concat("something else has been written to ", name_.native(),
                                  ", so the recording stays in ", path_.native()));
}

}  // namespace mycudart::trace
