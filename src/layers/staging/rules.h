// When staging pays. The numbers were measured on hosts with an H100 or an H200.
#pragma once
#include <algorithm>
#include <cstddef>

namespace mycudart::layers::staging {

// Below this, starting the threads costs what they gain. And from half of it on, the driver's own
// copy waits for the stream as ours does, also if it is called asynchronous.
inline constexpr size_t kLeastStagedCopy = 8 << 20;

// Of a 2D or 3D copy. With shorter rows, the GPU takes nearly all the time.
inline constexpr size_t kLeastStagedRow = 64;

// Pinning a ring takes 4 to 9 ms. One copy of 256 MiB wins that back by itself; after 512 MiB in
// smaller ones, more are likely to follow. `total` includes this copy.
constexpr bool IsRingWorthPinning(size_t count, size_t total) {
  return count >= 256 << 20 || total >= 512 << 20;
}

// 0 if the CPUs are too few. One of them is the caller's, which waits in the driver.
constexpr int WorkersFor(size_t count, bool to_device, int cpus) {
  // Fewer workers are no faster than the driver. More gain nothing on the way to the device, and on
  // the way back they lose: 8 get 28 GB/s where 6 get 39.
  constexpr int kFewest = 3;
  const size_t most = to_device ? 8 : 6;
  // A worker takes 60 µs to start and stop.
  const int workers =
      std::min(static_cast<int>(std::clamp<size_t>(count >> 22, 4, most)), cpus - 1);
  return workers >= kFewest ? workers : 0;
}

}  // namespace mycudart::layers::staging
