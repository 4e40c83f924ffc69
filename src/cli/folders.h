// The command's own folders.
#pragma once
#include <cstdlib>
#include <filesystem>

namespace mycudart::cli {

// lib/mycudart under this command's prefix.
inline const std::filesystem::path& PrivateFolder() {
  static const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/mycudart";
  return folder;
}

// For the files that it makes for itself.
inline std::filesystem::path CacheFolder() {
  const std::filesystem::path chosen = std::getenv("XDG_CACHE_HOME") ?: "";
  const std::filesystem::path home = std::getenv("HOME") ?: "";
  return (chosen.is_absolute() ? chosen : home / ".cache") / "mycudart";
}

}  // namespace mycudart::cli
