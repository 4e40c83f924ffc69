// Writing a file that may exist already, without losing what it holds if the writing fails.
// All inline, so that the runtime, which writes no files, carries none of it.
#pragma once
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/text.h"

namespace mycudart {

[[noreturn]] inline void ThrowCannotWrite(const std::filesystem::path& path, int error = errno) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path.native());
}

// The absolute path of the file that writing to `path` would change or create. Throws
// std::system_error.
inline std::filesystem::path FollowLinks(std::filesystem::path path) {
  // The kernel refuses a loop, and a stranger's link in a folder such as /tmp.
  if (access(path.c_str(), F_OK) != 0 && errno != ENOENT) ThrowCannotWrite(path);
  while (is_symlink(path)) path = path.parent_path() / read_symlink(path);
  return weakly_canonical(absolute(path));
}

// Up to `size` bytes from the start of a regular file. Empty if there is none, or it is unreadable.
inline std::string ReadStart(const std::filesystem::path& path, size_t size) {
  std::error_code absent;
  if (!is_regular_file(path, absent)) return {};  // Opening a pipe or a device has effects.
  std::string bytes(size, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  bytes.resize(std::max<ssize_t>(pread(file, bytes.data(), size, 0), 0));
  close(file);
  return bytes;
}

// Whether nothing would be lost with what is at `path`: it is an empty file, or there is none.
inline bool IsVacant(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0);
}

// Whether `path` may be replaced: it is vacant, or starts in one of those ways.
inline bool IsReplaceable(const std::filesystem::path& path,
                          std::initializer_list<std::string_view> starts) {
  return IsVacant(path) || std::ranges::any_of(starts, [&](std::string_view start) {
           return ReadStart(path, start.size()) == start;
         });
}

// A path beside `path`, whose name is cut short if it would leave no room for `suffix`.
inline std::filesystem::path Beside(const std::filesystem::path& path, const std::string& suffix) {
  return path.parent_path() / (path.filename().native().substr(0, 200) + suffix);
}

// So that a private file's successor is private too.
inline void CopyPermissions(const std::filesystem::path& from, int to) {
  struct stat status{};
  if (lstat(from.c_str(), &status) == 0 && S_ISREG(status.st_mode))
    fchmod(to, (status.st_mode & 0777) | S_IRUSR | S_IWUSR);
}

// A new file, which takes the place of `target` in one step when it is complete, or else is
// removed. Everything here throws std::system_error.
class Replacement {
 public:
  explicit Replacement(std::filesystem::path target, std::string_view contents = {})
      : target_(std::move(target)) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (contents.size() > limit.rlim_cur) ThrowCannotWrite(target_, EFBIG);  // Or else SIGXFSZ.
    std::FILE* file = nullptr;
    for (int attempt = 0; file == nullptr; ++attempt) {
      path_ = Beside(target_, Concat(".", attempt, ".part"));
      file = std::fopen(path_.c_str(), "wxe");
      if (file == nullptr && errno != EEXIST) ThrowCannotWrite(target_);
    }
    CopyPermissions(target_, fileno(file));
    const bool written =
        contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file) == 1;
    if (std::fclose(file) == 0 && written) return;
    const int error = errno;
    unlink(path_.c_str());
    ThrowCannotWrite(target_, error);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  // Where it is until Commit, for a caller that has more to write.
  const std::filesystem::path& path() const { return path_; }

  // For a caller that has moved it. Another may have taken its path since.
  void Release() { path_.clear(); }

  void Commit() {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) ThrowCannotWrite(target_);
    path_.clear();
  }

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
};

}  // namespace mycudart
