#include "trace/format/recording.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <system_error>

#include "base/log.h"
#include "base/no_cancel.h"
#include "base/pages.h"
#include "base/text.h"
#include "base/thread_id.h"
#include "output/file.h"

namespace mycudart::trace {
namespace {

[[noreturn]] void Throw(int error, const std::string& path) {
  throw std::system_error(error, std::generic_category(), "cannot record to " + path);
}

// Space is claimed before it is mapped, so a full disk is an error here and not a SIGBUS later.
int Allocate(int file, uint64_t offset, uint64_t size) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (offset + size > limit.rlim_cur) return EFBIG;  // Trying would raise SIGXFSZ.
  int error = EINTR;
  while (error == EINTR)
    error = posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(size));
  return error;
}

// The machine's pages may be larger than the format's.
void* Map(int file, uint64_t offset, uint64_t size) {
  const uint64_t head = offset % getpagesize();
  void* start = mmap(nullptr, head + size, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                     static_cast<off_t>(offset - head));
  if (start == MAP_FAILED) return start;
  TakeFaults(start, head + size, /*for_writing=*/true);
  return static_cast<char*>(start) + head;
}

// This process as a writer: its id, under a hash of the boot and the namespace that give it
// meaning.
uint64_t OwnEntry() {
  struct stat space{};
  stat("/proc/self/ns/pid", &space);
  const std::string place = Concat(ReadStart("/proc/sys/kernel/random/boot_id", 36), space.st_ino);
  return std::hash<std::string>{}(place) << 32 | static_cast<uint32_t>(getpid());
}

// Nothing can be learned of a process in another container or on another host.
bool MayBeAlive(uint64_t writer, uint64_t own) {
  const auto process = static_cast<pid_t>(writer);
  return process > 0 && (writer >> 32 != own >> 32 || kill(process, 0) == 0 || errno == EPERM);
}

}  // namespace

void Unmap(void* start, uint64_t size) {
  const uint64_t head = reinterpret_cast<uintptr_t>(start) % getpagesize();
  munmap(static_cast<char*>(start) - head, head + size);
}

std::string EmptyRecording(uint64_t origin) {
  const FileHeader header{.origin = origin};
  std::string page(reinterpret_cast<const char*>(&header), sizeof header);
  page.resize(kPage);
  return page;
}

bool HasWriters(std::string_view page) {
  const uint64_t own = OwnEntry();
  for (size_t at = kWritersStart; at < page.size(); at += sizeof own) {
    const auto writer = FromBytes<uint64_t>(page.substr(at, sizeof own));
    if (writer != own && MayBeAlive(writer, own)) return true;
  }
  return false;
}

Recording::Recording(std::string path, std::string later_path)
    : path_(std::move(path)), later_path_(std::move(later_path)) {
  const NoCancel no_cancel;
  const int file = Open();
  if (file < 0) Throw(errno, path_);
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status{};
  FileHeader header{.magic = {}};
  if (fstat(file, &status) != 0 || pread(file, &header, sizeof header, 0) != sizeof header ||
      header.magic != kFileMagic || header.version != kFormatVersion) {
    throw std::runtime_error(
        Concat("cannot record to ", path_, ": it is not a recording of this version"));
  }
  inode_ = status.st_ino;
  void* mapped = Map(file, 0, kPage);
  if (mapped == MAP_FAILED) Throw(errno, path_);
  header_ = static_cast<FileHeader*>(mapped);
}

Recording::~Recording() { munmap(header_, kPage); }

// The file is opened anew each time, because programs close descriptors that they do not know.
int Recording::Open() const {
  // Other processes may be moving it back and forth, and for a moment put another in its place.
  for (int tries = 0; tries < 10; ++tries) {
    const int file = open((tries % 2 == 0 ? path_ : later_path_).c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0 && errno != ENOENT) return -1;
    if (file < 0) continue;
    if (struct stat status{}; inode_ == 0 || (fstat(file, &status) == 0 && status.st_ino == inode_))
      return file;
    close(file);
  }
  errno = ESTALE;
  return -1;
}

bool Recording::IsAt(const std::string& path) const {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_ino == inode_;
}

std::span<uint64_t> Recording::Writers() {
  return std::span(reinterpret_cast<uint64_t*>(header_), kPage / 8).subspan(kWritersStart / 8);
}

// A process for which there is no room still records. The file may then get its name early.
void Recording::Join() {
  entry_ = OwnEntry();
  for (uint64_t& slot : Writers()) {
    uint64_t old = std::atomic_ref(slot);
    if (!MayBeAlive(old, entry_) && std::atomic_ref(slot).compare_exchange_strong(old, entry_))
      return;
  }
}

void Recording::Leave() {
  if (static_cast<pid_t>(entry_) != getpid()) return;  // It is the parent's.
  for (uint64_t& slot : Writers()) {
    uint64_t own = entry_;
    std::atomic_ref(slot).compare_exchange_strong(own, 0);
  }
}

int Recording::Grow(uint64_t size, void** mapped) {
  const NoCancel no_cancel;
  const int file = Open();
  if (file < 0) return errno;
  const absl::Cleanup closer = [file] { close(file); };

  const uint64_t offset = std::atomic_ref(header_->reserved).fetch_add(size);
  if (const int error = Allocate(file, offset, size)) return error;
  const std::atomic_ref allocated(header_->allocated);
  for (uint64_t seen = allocated; seen < offset + size;)
    allocated.compare_exchange_weak(seen, offset + size);
  // Written to first, the file gets its memory in large pieces, at a third of the cost.
  static constinit std::array<char, kLargestChunk> zeros{};
  if (pwrite(file, zeros.data(), std::min(size, kLargestChunk), static_cast<off_t>(offset)) < 0)
    return errno;
  void* start = Map(file, offset, size);
  if (start == MAP_FAILED) return errno;
  *mapped = start;
  return 0;
}

ChunkHeader* Recording::NewChunk(uint64_t size, void* mapped) {
  if (mapped == nullptr && HasStopped()) return nullptr;
  const int error = mapped == nullptr ? Grow(size, &mapped) : 0;
  if (mapped == nullptr) {
    uint32_t none = 0;
    if (std::atomic_ref(header_->stop_error).compare_exchange_strong(none, error)) {
      Log(LogLevel::kError, Concat("the recording stops here, and the program goes on: ",
                                   Printable(path_), ": ", std::generic_category().message(error)));
    }
    return nullptr;
  }
  auto* chunk = static_cast<ChunkHeader*>(mapped);
  *chunk = {0, static_cast<uint32_t>(size), static_cast<uint32_t>(getpid()),
            static_cast<uint32_t>(ThreadId()), 0};
  std::atomic_ref(chunk->magic).store(kChunkMagic, std::memory_order_release);
  return chunk;
}

}  // namespace mycudart::trace
