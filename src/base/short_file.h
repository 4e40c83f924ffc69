#pragma once
#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>

namespace mycudart {

// The whole of a file, also under /proc or /sys. Empty if it cannot be read.
inline std::string ReadShortFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const absl::Cleanup closer = [file] { close(file); };
  std::string text;
  std::array<char, 8192> block{};
  for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;)
    text.append(block.data(), size);
  return text;
}

}  // namespace mycudart
