#include "cpu/checks/allocations.h"

#include <deque>
#include <map>
#include <mutex>

#include "base/guarded.h"
#include "cpu/checks/findings.h"
#include "cpu/checks/mode.h"

namespace mycudart::cpu::checks {
namespace {

constexpr uint64_t kLargestGap = 1 << 20;
constexpr uint64_t kMostFreedBytes = 256 << 20;

struct KnownAllocation {
  uint64_t size = 0;
  const char* name = "";
  uint32_t made_at = 0, freed_at = 0;
  bool is_freed = false;
  std::shared_ptr<void> storage{};
};

struct KnownAllocations {
  static KnownAllocations& Get() {
    static auto* const allocations = new KnownAllocations;
    return *allocations;
  }

  std::mutex mutex;
  std::map<uint64_t, KnownAllocation> by_address;
  std::deque<uint64_t> freed;  // The oldest first.
  uint64_t freed_bytes = 0;
};

uint64_t Footprint(uint64_t size) { return size + GapAfter(size) + 512; }

// A process that is killed, or leaves by _exit, has had no chance to free anything.
[[gnu::destructor]] void NoteExit() {
  Guarded([] {
    if (AreChecksOn()) AppendToLog({{"type", "exit"}});
  });
}

}  // namespace

std::string OffsetText(int64_t offset, std::string_view name, uint64_t size) {
  return Concat("offset ", offset < 0 ? "-" : "", WithCommas(std::abs(offset)), " of ", name,
                ", which has ", Count(size, "byte", "bytes"));
}

uint64_t GapAfter(uint64_t size) { return AreChecksOn() ? std::min(size, kLargestGap) : 0; }

std::shared_ptr<Shadow> NoteAllocation(const Region& region, const MemoryTraits& traits) {
  const uint32_t site = ReadHostSite();
  auto shadow = std::make_shared<Shadow>(
      Shadow{traits, region.host, region.size, site, OwnedCells(region.size / 4 + 2)});
  if (traits.needs_free) {
    AppendToLog({{"type", "allocation"},
                 {"address", Concat(region.address)},
                 {"bytes", Concat(region.size)},
                 {"memory", traits.name},
                 {"made_at", HostSite(site)}});
  }
  KnownAllocations& known = KnownAllocations::Get();
  const std::scoped_lock lock(known.mutex);
  known.by_address[region.address] = {region.size, traits.name, site};
  return shadow;
}

void NoteFree(const Region& region) noexcept {
  Guarded([&] {
    const uint32_t site = ReadHostSite();
    KnownAllocations& known = KnownAllocations::Get();
    const std::scoped_lock lock(known.mutex);
    // The host's own memory may be registered again at once.
    if (region.storage == nullptr) return void(known.by_address.erase(region.address));
    while (known.freed_bytes > kMostFreedBytes) {
      known.freed_bytes -= Footprint(known.by_address.extract(known.freed.front()).mapped().size);
      known.freed.pop_front();
    }
    known.freed.push_back(region.address);
    known.freed_bytes += Footprint(region.size);
    known.by_address[region.address] = {
        region.size,   region.shadow->traits.name, region.shadow->made_at, site, true,
        region.storage};
  });
}

void ExcuseLeak(const Region& region) {
  if (region.shadow != nullptr && region.shadow->traits.needs_free)
    AppendToLog({{"type", "free"}, {"address", Concat(region.address)}});
}

std::optional<Neighbour> FindNeighbour(uint64_t address) {
  KnownAllocations& known = KnownAllocations::Get();
  const std::scoped_lock lock(known.mutex);
  std::optional<Neighbour> nearest;
  uint64_t least = UINT64_MAX;
  for (const auto& [start, allocation] : known.by_address) {
    const uint64_t end = start + allocation.size;
    const uint64_t distance = address < start  ? start - address
                              : address >= end ? address - end + 1
                                               : 0;
    if (distance >= least || distance > std::max(GapAfter(allocation.size), uint64_t{256}))
      continue;
    least = distance;
    nearest = {{OffsetText(static_cast<int64_t>(address - start), allocation.name, allocation.size),
                allocation.made_at, allocation.freed_at},
               distance == 0,
               allocation.is_freed};
  }
  return nearest;
}

}  // namespace mycudart::cpu::checks

namespace mycudart::cpu {

checks::Whereabouts Shadow::Describe(uint64_t word) const {
  return {checks::OffsetText(static_cast<int64_t>(4 * word - OffsetOf(host)), traits.name, size),
          made_at};
}

}  // namespace mycudart::cpu
