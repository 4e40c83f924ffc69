// What the kernels of one context share. Any thread may use it.
#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace mycudart::cpu {

// For a kernel's malloc. Each block is a region of its own, and so has its bounds checked.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // 0 if the limit does not allow it.
  uint64_t Allocate(uint64_t size, uint64_t alignment);
  // Returns false if no block begins there.
  bool Free(uint64_t address);

  std::atomic<uint64_t> limit{8 << 20};

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, uint64_t> sizes_;
  uint64_t used_ = 0;
};

// For a kernel's printf. As on a GPU, the text comes out when the host waits for the device.
class Console {
 public:
  void Print(std::string_view text);
  void Flush();

 private:
  std::mutex mutex_;
  std::string pending_;
};

// The device's clock, which runs at 1 GHz.
inline uint64_t DeviceTime() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Services {
  Heap heap;
  Console console;
  std::atomic<uint64_t> launches{0};
  std::atomic<bool> is_stopping{false};  // After a fault, all of the context's kernels end.
};

}  // namespace mycudart::cpu
