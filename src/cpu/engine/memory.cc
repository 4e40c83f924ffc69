#include "cpu/engine/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <mutex>

namespace mycudart::cpu {

namespace {

// A block of threads strides through many rows of an array, each on a small page of its own.
void AskForHugePages(void* start, size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Region AllocateRegion(uint64_t size, uint64_t alignment, HostAccess access) {
  // The pages of a large block take no memory until they are touched.
  size_t space = size + alignment;
  void* start = space > size ? std::calloc(1, space) : nullptr;
  if (start == nullptr) throw std::bad_alloc();
  AskForHugePages(start, space);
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
