// The region that each load or store reached last, and the textures, for one host thread during one
// launch.
#pragma once
#include <array>

#include "cpu/engine/memory.h"
#include "cpu/engine/texture.h"

namespace mycudart::cpu {

class RegionCache {
 public:
  explicit RegionCache(uint64_t reachable_devices) : reachable_devices_(reachable_devices) {}

  // The region that holds the address, or null. It lasts until the next call.
  const Region* Find(unsigned site, uint64_t address) {
    Entry& entry = entries_[site % entries_.size()];
    if (entry.removals == memory_.removals() && entry.region.Holds(address, 1)) [[likely]]
      return &entry.region;
    return Fill(entry, address);
  }

  // Null if the handle is none. No handle is ever used again, so these need no second look.
  const Texture* FindTexture(uint64_t handle) {
    std::shared_ptr<const Texture>& texture = textures_[handle];
    if (texture == nullptr) texture = Textures().Find(handle);
    return texture.get();
  }

 private:
  struct Entry {
    Region region;
    uint64_t removals = 0;
  };

  [[gnu::noinline]] const Region* Fill(Entry& entry, uint64_t address) {
    const uint64_t removals = memory_.removals();
    // Other instructions have likely been there, and asking them takes no lock.
    for (const Entry& other : entries_) {
      if (other.removals == removals && other.region.Holds(address, 1))
        return &(entry = other).region;
    }
    std::optional<Region> found = memory_.FindAtOrBefore(address);
    if (!found || !found->Holds(address, 1)) return nullptr;
    if (found->device != Region::kAnyDevice && (reachable_devices_ >> found->device & 1) == 0)
      return nullptr;
    entry = {std::move(*found), removals};
    return &entry.region;
  }

  const Memory& memory_ = DeviceMemory();
  uint64_t reachable_devices_;
  std::array<Entry, 64> entries_;
  std::map<uint64_t, std::shared_ptr<const Texture>> textures_;
};

}  // namespace mycudart::cpu
