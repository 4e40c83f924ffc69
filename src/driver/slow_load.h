// Loads that hold up a program for a second or more.
#pragma once
#include <chrono>
#include <string>

namespace mycudart {

class LoadTimer {
 public:
  bool IsSlow() const {
    return std::chrono::steady_clock::now() - start_ >= std::chrono::seconds(1);
  }

  // "2.4 s".
  std::string Describe() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// `image` is an address in the file that has the PTX.
void ExplainSlowCompile(const std::string& time, const void* image, int gpu);

// Why the driver cannot keep what it has compiled for the next run. Empty if it can.
std::string WhyNoJitCache();

}  // namespace mycudart
