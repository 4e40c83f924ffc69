#pragma once
#include <chrono>
#include <thread>

#include "base/processor.h"

namespace mycudart {

// For waits that last microseconds, unless a thread has lost its CPU or waits for the GPU.
void WaitUntil(const auto& condition) {
  for (uint64_t turn = 0; !condition(); ++turn) {
    if (turn < 200) {
      Pause();
    } else if (turn < 2000) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(turn < 2200 ? 50 : 500));
    }
  }
}

}  // namespace mycudart
