// Loads that hold up a program for a second or more.
#pragma once
#include <chrono>
#include <string>

namespace mycudart {

class LoadTimer {
 public:
  // "2.4 s", or nothing if it has been quick so far.
  std::string SlowTime() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// `image` is an address in the file that has the PTX.
void ExplainSlowCompile(const std::string& time, const void* image, int gpu);

// Why the driver cannot keep what it has compiled for the next run. Empty if it can.
std::string WhyNoJitCache();

}  // namespace mycudart
