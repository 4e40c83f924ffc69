// A launch's arguments come either one by one, or in one buffer that is laid out as on the device.
#pragma once
#include <cuda.h>

#include <optional>
#include <string_view>

namespace mycudart {

inline constexpr size_t kMostArgumentBytes = 32764;

// The buffer in a launch's `extra`. Nothing if there is none, or `extra` has anything else.
inline std::optional<std::string_view> ReadLaunchBuffer(void* const* extra) {
  const char* start = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      start = static_cast<const char*>(extra[1]);
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr) {
      size = *static_cast<const size_t*>(extra[1]);
    } else {
      return std::nullopt;
    }
  }
  if (start == nullptr || size == 0 || size > kMostArgumentBytes) return std::nullopt;
  return std::string_view(start, size);
}

}  // namespace mycudart
