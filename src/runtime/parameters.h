// The sizes of a kernel's arguments, as the driver tells it.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "driver/status.h"

namespace mycudart {

// `get_parameter` is cuFuncGetParamInfo or cuKernelGetParamInfo. The driver has no call for the
// number of parameters: it refuses the index after the last.
std::optional<std::vector<uint32_t>> GetParameterSizes(auto get_parameter, auto handle) {
  std::vector<uint32_t> sizes;
  sizes.reserve(16);
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const Status status = get_parameter(handle, sizes.size(), &offset, &size);
    if (status == cudaErrorInvalidValue) return sizes;
    if (!status.ok()) return std::nullopt;
    sizes.push_back(static_cast<uint32_t>(size));
  }
}

}  // namespace mycudart
