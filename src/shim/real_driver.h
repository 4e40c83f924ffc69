#pragma once
#include <link.h>

#include <atomic>

namespace mycudart::shim {

// The driver that was in the process before the shim, or null.
inline constinit std::atomic<link_map*> earlier_driver{nullptr};

// Opens the libcuda.so.1 that the program would have got without the shim. Null if there is none.
link_map* OpenRealDriver();

// Whether that handle from dlopen is the shim's own. It makes no call.
inline bool IsShim(const void* handle) {
  return static_cast<const link_map*>(handle)->l_ld == _DYNAMIC;
}

}  // namespace mycudart::shim
