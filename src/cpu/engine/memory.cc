#include "cpu/engine/memory.h"

#include <cstdlib>
#include <mutex>

namespace mycudart::cpu {

Region AllocateRegion(uint64_t size, uint64_t alignment, HostAccess access) {
  // The pages of a large block take no memory until they are touched.
  size_t space = size + alignment;
  void* start = space > size ? std::calloc(1, space) : nullptr;
  if (start == nullptr) throw std::bad_alloc();
  Region region{.size = size, .storage = {start, std::free}};
  region.host = static_cast<std::byte*>(std::align(alignment, size, start, space));
  region.address = reinterpret_cast<uint64_t>(start) | (access == HostAccess::kNo ? kDeviceBit : 0);
  return region;
}

void Memory::Add(const Region& region) {
  const std::unique_lock lock(mutex_);
  regions_[region.address] = region;
}

void Memory::Remove(uint64_t address) {
  const std::unique_lock lock(mutex_);
  regions_.erase(address);
  ++removals_;
}

std::optional<Region> Memory::FindAtOrBefore(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return std::nullopt;
  return std::prev(after)->second;
}

Memory& DeviceMemory() {
  static auto* const memory = new Memory;
  return *memory;
}

}  // namespace mycudart::cpu
