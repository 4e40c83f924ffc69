// Loads that hold up a program for a second or more.
#pragma once
#include <chrono>
#include <string>

namespace mycudart {

class LoadTimer {
 public:
  uint64_t Elapsed() const {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  }
  bool IsSlow() const { return Elapsed() >= 1'000'000'000; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// `image` is an address in the file that has the PTX.
void ExplainSlowCompile(const std::string& time, const void* image, int gpu);

// Why the driver cannot keep what it has compiled for the next run. Empty if it can.
std::string WhyNoJitCache();

}  // namespace mycudart
