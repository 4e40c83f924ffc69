#include "driver/slow_load.h"

#include <unistd.h>

#include <filesystem>

#include "base/rate_limited_message.h"
#include "base/settings.h"
#include "dl/mapping.h"
#include "image/select.h"

namespace mycudart {

void ExplainSlowCompile(const std::string& time, const void* image, int gpu) {
  if (image::AcceptedImages() == image::Accept::kOnlyPtx) return;  // The user has asked for it.
  static constinit RateLimitedMessage cause;
  const std::string file = FindMapping(image).file;
  cause.Say(file, [&] {
    const std::string no_cache = WhyNoJitCache();
    return Printable(Concat(
        time, " went into compiling PTX, because ", file.empty() ? "a fat binary" : file,
        " has no cubin for sm_", gpu, ". ",
        no_cache.empty() ? "The driver caches the result" : "Every run will do so: " + no_cache,
        ". Compile with ", image::Gencode(gpu)));
  });
}

std::string WhyNoJitCache() {
  if (IsDriverSwitchOn("CUDA_CACHE_DISABLE")) return "CUDA_CACHE_DISABLE turns the JIT cache off";
  const char* chosen = std::getenv("CUDA_CACHE_PATH");
  const char* home = std::getenv("HOME");
  if (chosen == nullptr && home == nullptr)
    return "the JIT cache has no folder, since neither HOME nor CUDA_CACHE_PATH is set";
  const std::string cache = chosen ?: Concat(home, "/.nv/ComputeCache");
  // The driver makes the folders that are missing.
  std::filesystem::path folder = std::filesystem::path(".") / cache;
  while (access(folder.c_str(), F_OK) != 0 && errno == ENOENT && folder.has_relative_path())
    folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK | X_OK) == 0) return {};
  return Concat("the JIT cache ", cache, " cannot be written (CUDA_CACHE_PATH moves it)");
}

}  // namespace mycudart
