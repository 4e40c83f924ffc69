#pragma once
#include <cstdint>

namespace mycudart::layers {

// Who makes the driver call that this thread is in. Only the shim needs to be told.
enum class Caller : uint8_t { kOther, kRuntime };

inline constinit thread_local Caller this_caller = Caller::kOther;

}  // namespace mycudart::layers
