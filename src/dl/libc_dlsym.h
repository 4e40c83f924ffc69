#pragma once
#include <dlfcn.h>

#include <atomic>

#include "base/processor.h"

namespace mycudart {

using Dlsym = void*(void*, const char*);

// The C library's own, whatever stands in front of it: only that one has a version.
inline Dlsym* LibcDlsym() {
  static constinit std::atomic<Dlsym*> found{nullptr};
  if (found == nullptr)
    found = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", kFirstGlibcVersion));
  return found;
}

}  // namespace mycudart
