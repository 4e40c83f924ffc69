// When staging pays. The numbers were measured on hosts with an H100 or an H200.
#pragma once
#include <algorithm>
#include <cstddef>

namespace mycudart::layers::staging {

// Below this, waking the helpers costs what they gain.
inline constexpr size_t kLeastStagedCopy = 512 << 10;

// From here on, the host's and the GPU's parts of a copy overlap, which takes a graph and threads
// of its own. A 2D or 3D copy is staged only that way.
inline constexpr size_t kLeastPipelinedCopy = 8 << 20;

// Of a 2D or 3D copy. With shorter rows, the GPU takes nearly all the time.
inline constexpr size_t kLeastStagedRow = 64;

inline constexpr int kMostWorkers = 8;

// 0 if the CPUs are too few. One of them is the caller's.
constexpr int WorkersFor(size_t count, bool to_device, int cpus) {
  // Fewer workers are no faster than the driver. More gain nothing on the way to the device, and on
  // the way back they lose: 8 get 28 GB/s where 6 get 39.
  constexpr int kFewest = 3;
  const size_t most = to_device ? kMostWorkers : 6;
  // A pipeline's worker takes 60 µs to start and stop.
  const size_t wanted = count < kLeastPipelinedCopy ? count >> 18 : count >> 22;
  const int workers = std::min(static_cast<int>(std::clamp<size_t>(wanted, 4, most)), cpus - 1);
  return workers >= kFewest ? workers : 0;
}

}  // namespace mycudart::layers::staging
