// The driver sees only the blocks of PyTorch's cache. But its allocator reports each tensor, and
// each failure, to two functions that are there for profilers. We stand in front of those.
#pragma once

namespace mycudart::layers::tracker {

// Under `mycudart debug` and in a profile, begins that if the process has PyTorch. To be called at
// each allocation on a device, since the first tensor comes after one.
void WatchTensors();

}  // namespace mycudart::layers::tracker
