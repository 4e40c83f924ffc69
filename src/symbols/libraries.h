// Whose code a native file holds.
#pragma once
#include <string_view>

#include "base/text.h"

namespace mycudart::symbols {

inline std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The driver, a shared runtime, or a library of ours.
inline bool IsDriverOrRuntime(std::string_view path) {
  return StartsWithAny(FileName(path), {"libcuda.", "libcudart.", "libcudart-", "libmycudart"});
}

// Those, or one of NVIDIA's libraries.
inline bool IsCudaLibrary(std::string_view path) {
  return IsDriverOrRuntime(path) ||
         StartsWithAny(FileName(path), {"libcublas", "libcudnn", "libcufft", "libcurand",
                                        "libcusolver", "libcusparse", "libnccl", "libnpp"});
}

// Those, a framework, or a library that came with the system or with a Python package.
inline bool IsOthersLibrary(std::string_view path) {
  return IsCudaLibrary(path) ||
         StartsWithAny(FileName(path), {"libtorch", "libc10", "libc.so", "ld-linux"}) ||
         HasAny(path, {"/site-packages/", "/dist-packages/"}) ||
         (StartsWithAny(path, {"/usr/lib", "/lib"}) && FileName(path).starts_with("lib"));
}

}  // namespace mycudart::symbols
