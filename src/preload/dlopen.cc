// PyTorch, JAX and ctypes open libcudart by its path, which gets past a preload. The process would
// then have two runtimes, each with its own last error and current device. Opening the driver by
// its path would get past the shim.
#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "image/linkage.h"
#include "preload/preload.h"
#include "shim/linking.h"

namespace mycudart::preload {
namespace {

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsDriver(std::string_view path) { return FileName(path).starts_with("libcuda.so"); }

const char* Redirect(const char* path) {
  if (path == nullptr) return path;
  const std::string_view text = path;
  // Only the dynamic linker can resolve a bare name, or a path with $ORIGIN in it.
  const bool is_searched = FileName(text) == text || text.find('$') != std::string_view::npos;
  // A file that is not there has to fail, since programs try one place after another.
  std::array<char, PATH_MAX> real{};
  if (!is_searched && realpath(path, real.data()) == nullptr) return path;

  if (mycudartShimPathFor != nullptr && (IsDriver(real.data()) || IsDriver(text)))
    return mycudartShimPathFor(path);
  const int major = image::MajorOfRuntime(real.data()) ?: image::MajorOfRuntime(text);
  const bool is_any_major = is_searched && FileName(text) == "libcudart.so";
  for (const Runtime& runtime : kRuntimes) {
    if ((major == runtime.major || is_any_major) && runtime.IsPreloaded()) return runtime.soname;
  }
  return path;
}

}  // namespace

// Returned in two registers.
struct Opening {
  const char* path;
  void* (*dlopen)(const char*, int);
};

extern "C" Opening mycudartPrepareDlopen(const char* path) {
  static constinit std::atomic<void* (*)(const char*, int)> next{nullptr};
  return {Redirect(path), Next(next, "dlopen")};
}

}  // namespace mycudart::preload
