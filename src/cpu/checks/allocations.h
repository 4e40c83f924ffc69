// The allocations that the checks know, and those that were freed lately.
#pragma once
#include <memory>
#include <optional>

#include "cpu/checks/shadow.h"

namespace mycudart::cpu::checks {

// The unused bytes that follow an allocation, so that an overrun does not land in another. It is 0
// unless the checks are on.
uint64_t GapAfter(uint64_t size);

std::shared_ptr<Shadow> NoteAllocation(const Region& region, const MemoryTraits& traits);

// Its address is not used again until much more has been freed.
void NoteFree(const Region& region) noexcept;

// For memory that the program has freed, or need not free. The region may be one without a shadow.
void ExcuseLeak(const Region& region);

// "offset 1,024 of NAME, which has 512 bytes".
std::string OffsetText(int64_t offset, std::string_view name, uint64_t size);

struct Neighbour {
  Whereabouts memory;
  bool is_inside = false;
  bool is_freed = false;
};

// The allocation that an address is in or close to.
std::optional<Neighbour> FindNeighbour(uint64_t address);

}  // namespace mycudart::cpu::checks
