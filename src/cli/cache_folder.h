// Where the command keeps the files that it makes for itself.
#pragma once
#include <cstdlib>
#include <filesystem>

namespace mycudart::cli {

std::filesystem::path CacheFolder() {
  const std::filesystem::path chosen = std::getenv("XDG_CACHE_HOME") ?: "";
  const std::filesystem::path home = std::getenv("HOME") ?: "";
  return (chosen.is_absolute() ? chosen : home / ".cache") / "mycudart";
}

}  // namespace mycudart::cli
