#include "cpu/engine/services.h"

#include <cstdio>

#include "cpu/engine/memory.h"

namespace mycudart::cpu {

Heap::~Heap() {
  for (const auto& [address, size] : sizes_) DeviceMemory().Remove(address);
}

uint64_t Heap::Allocate(uint64_t size, uint64_t alignment) {
  const std::scoped_lock lock(mutex_);
  if (size > limit || used_ + size > limit) return 0;
  const Region region = AllocateRegion(size, alignment, HostAccess::kNo);
  sizes_[region.address] = size;
  used_ += size;
  DeviceMemory().Add(region);
  return region.address;
}

bool Heap::Free(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto block = sizes_.extract(address);
  if (!block) return false;
  used_ -= block.mapped();
  DeviceMemory().Remove(address);
  return true;
}

void Console::Print(std::string_view text) {
  // A GPU drops the oldest text when its buffer is full. Here it comes out early.
  constexpr size_t kMostPending = 64 << 20;
  std::unique_lock lock(mutex_);
  pending_ += text;
  if (pending_.size() < kMostPending) return;
  lock.unlock();
  Flush();
}

void Console::Flush() {
  const std::scoped_lock lock(mutex_);
  if (pending_.empty()) return;
  std::fwrite(pending_.data(), 1, pending_.size(), stdout);
  std::fflush(stdout);
  pending_.clear();
}

}  // namespace mycudart::cpu
