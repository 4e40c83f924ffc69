#pragma once
#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

namespace mycudart {

// A file under /proc or /sys. Empty if it cannot be read.
inline std::string ReadShortFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const absl::Cleanup closer = [file] { close(file); };
  std::array<char, 8192> text{};
  return {text.data(),
          static_cast<size_t>(std::max<ssize_t>(read(file, text.data(), text.size()), 0))};
}

}  // namespace mycudart
