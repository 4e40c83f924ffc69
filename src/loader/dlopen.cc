// PyTorch, JAX and ctypes open libcudart by its path, which gets past a preload. The process would
// then have two runtimes, each with its own last error and current device.
#include <cstdlib>
#include <memory>
#include <string_view>

#include "image/linkage.h"
#include "loader/loader.h"

namespace mycudart::loader {
namespace {

constexpr int kAnyMajor = -1;

// The major version of the runtime that `path` asks for, or 0 if it asks for something else.
int RequestedMajor(const char* path) {
  const std::string_view text = path;
  // Only the dynamic linker can resolve a bare name, or a path with $ORIGIN in it.
  if (text.find('/') == std::string_view::npos || text.find('$') != std::string_view::npos)
    return text.substr(text.rfind('/') + 1) == "libcudart.so" ? kAnyMajor
                                                              : image::MajorOfRuntime(text);
  // A file that is not there has to fail, since programs try one place after another.
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path, nullptr), std::free);
  if (real == nullptr) return 0;
  return image::MajorOfRuntime(real.get()) ?: image::MajorOfRuntime(text);
}

const char* Redirect(const char* path) {
  const int major = path != nullptr ? RequestedMajor(path) : 0;
  for (const Runtime& runtime : kRuntimes) {
    if ((major == runtime.major || major == kAnyMajor) && runtime.IsPreloaded())
      return runtime.soname;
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

}  // namespace mycudart::loader
