#pragma once
#include <atomic>

#include "driver/traits.h"

namespace mycudart::layers {

// One of the shim's exports.
struct DriverFunction {
  const char* name;
  driver::Traits traits;
  std::atomic<uint32_t>& text;  // Where the journal has that name. It is 0 until the first call.
};

}  // namespace mycudart::layers
