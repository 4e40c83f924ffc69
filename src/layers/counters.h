#pragma once
#include <array>
#include <atomic>

#include "mycudart/counters.h"

namespace mycudart::layers {

// By mycudartCounter.
inline constinit std::array<std::atomic<unsigned long long>, mycudartAllocationsPinned + 1>
    counters{};

}  // namespace mycudart::layers
