// Calls that are still in the queue layer have to reach the driver before any call that could
// observe them. Such a call passes this barrier, unless that layer wraps it and so knows better.
#pragma once
#include <cuda.h>

#include <atomic>
#include <optional>

#include "driver/traits.h"

namespace mycudart::driver {

struct Arrival {
  // `given` is the call's argument of that type, if it has one.
  Arrival(const char* name, Traits its_traits, std::optional<CUstream> given, bool per_thread)
      : function(name), traits(its_traits), stream(given) {
    if (!stream && traits.IsTransfer()) stream = nullptr;
    if (per_thread && stream == nullptr) stream = CU_STREAM_PER_THREAD;
  }

  const char* function;
  Traits traits;
  std::optional<CUstream> stream;  // Here 0 means the legacy stream.
};

// Null unless the queue layer is on.
inline constinit std::atomic<void (*)(const Arrival& call)> barrier{nullptr};

}  // namespace mycudart::driver
