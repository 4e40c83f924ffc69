// The addresses that kernels can reach, in every device of the process.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>

namespace mycudart::cpu {

// Device memory has its host address with this bit set. The host cannot follow such a pointer, just
// as it cannot follow a GPU's.
inline constexpr uint64_t kDeviceBit = uint64_t{1} << 47;

// Where generic addresses show the other state spaces. Nothing of the host's lies there.
inline constexpr uint64_t kWindowSize = uint64_t{1} << 32;
inline constexpr uint64_t kSharedWindow = kDeviceBit + 1 * kWindowSize;
inline constexpr uint64_t kLocalWindow = kDeviceBit + 2 * kWindowSize;
inline constexpr uint64_t kParameterWindow = kDeviceBit + 3 * kWindowSize;
inline constexpr uint64_t kFunctionWindow = kDeviceBit + 4 * kWindowSize;

struct Shadow;  // See checks/shadow.h.

struct Region {
  static constexpr int kAnyDevice = -1;

  bool Holds(uint64_t start, uint64_t bytes) const {
    return start - address < size && bytes <= size - (start - address);
  }
  std::byte* At(uint64_t start) const { return host + (start - address); }

  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  // Whoever has a copy of the region can use `host`, also after the program has freed it.
  std::shared_ptr<void> storage{};
  int device = kAnyDevice;  // Others need peer access.
  bool is_writable = true;
  bool is_constant = false;          // In the constant state space.
  std::shared_ptr<Shadow> shadow{};  // Only while the checks are on.
};

// Zeros, at an address that the host can follow or not. Throws std::bad_alloc.
enum class HostAccess : bool { kNo, kYes };
Region AllocateRegion(uint64_t size, uint64_t alignment, HostAccess access);

// Any thread may use it.
class Memory {
 public:
  void Add(const Region& region);
  void Remove(uint64_t address);

  // The region that holds the address, or else the last one before it.
  std::optional<Region> FindAtOrBefore(uint64_t address) const;

  // What was found stays true until this changes.
  uint64_t removals() const { return removals_.load(std::memory_order_relaxed); }

 private:
  mutable std::shared_mutex mutex_;
  std::map<uint64_t, Region> regions_;
  alignas(64) std::atomic<uint64_t> removals_{0};
};

Memory& DeviceMemory();

}  // namespace mycudart::cpu
