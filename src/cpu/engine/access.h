// From a kernel's address to the host's. Every load, store and atomic passes through here.
#pragma once
#include "cpu/engine/block.h"

namespace mycudart::cpu {

struct Access {
  ptx::Space space = ptx::Space::kGeneric;
  bool writes = false;
  uint8_t bytes = 1;  // A power of two, to which the address must be aligned.
  uint8_t site = 0;   // Tells the instructions of a kernel apart, well enough for a cache.
};

// Addresses that all lanes may use.
struct Range {
  // Null unless `count` accesses in a row from there are aligned and inside.
  std::byte* Find(uint64_t address, const Access& access, unsigned lane, unsigned count = 1) const {
    const uint64_t offset = address - begin;
    const bool fits = offset < size && offset + uint64_t{count} * access.bytes <= size;
    return fits && (address & (access.bytes - 1)) == 0 ? At(offset, lane) : nullptr;
  }
  std::byte* At(uint64_t offset, unsigned lane) const { return host + lane * lane_step + offset; }

  uint64_t begin = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  uint64_t lane_step = 0;  // In local memory, each lane has bytes of its own at those addresses.
};

// A range that likely holds the address. It may be empty.
inline Range FindRange(Warp& warp, const Access& access, uint64_t address) {
  using enum ptx::Space;
  const Block& block = warp.block();
  const ptx::Space space = access.space;
  if (space == kShared || (space == kGeneric && address - kSharedWindow < kWindowSize)) {
    return {(space == kShared ? 0 : kSharedWindow) + kReservedSharedBytes,
            block.shared().size() - kReservedSharedBytes,
            block.shared().data() + kReservedSharedBytes};
  }
  if (space == kLocal || space == kParam ||
      (space == kGeneric && address - kLocalWindow < kWindowSize))
    return {space == kGeneric ? kLocalWindow : 0, warp.frame_end(), warp.Stack(0),
            warp.stack_room()};
  const Region* region = block.regions().Find(access.site, address);
  if (region == nullptr || (access.writes && !region->is_writable)) return {};
  return {region->address, region->size, region->host};
}

// Where one lane's access goes. Throws Fault.
std::byte* Locate(Warp& warp, const Access& access, uint64_t address, unsigned lane);

// The same, more quickly if it is in `range`.
inline std::byte* Locate(Warp& warp, const Access& access, uint64_t address, unsigned lane,
                         const Range& range) {
  return range.Find(address, access, lane) ?: Locate(warp, access, address, lane);
}

// Tells the block's watcher, if it has one, of an access that has been located.
inline void Touch(Warp& warp, unsigned lane, const Access& access, uint64_t address,
                  unsigned bytes) {
  if (Watcher* watcher = warp.block().watcher()) [[unlikely]]
    watcher->Touch(warp, lane, access, address, bytes);
}

// An instruction's [register + offset].
struct AddressOperand {
  uint64_t Get(const Warp& warp, unsigned lane) const {
    const uint64_t sum = warp.Get(base, lane) + offset;
    return base.width == Width::k32 ? static_cast<uint32_t>(sum) : sum;
  }

  Value base;
  uint64_t offset = 0;
};

}  // namespace mycudart::cpu
