#include "cpu/checks/requests.h"

#include <algorithm>
#include <span>

namespace mycudart::cpu::checks {
namespace {

// The lanes' addresses in units of that size, sorted, and each only once.
std::span<uint64_t> Distinct(const Addresses& addresses, Mask lanes, unsigned unit,
                             Addresses& room) {
  auto* end = room.data();
  for (const unsigned lane : LanesIn(lanes)) *end++ = addresses[lane] >> std::countr_zero(unit);
  if (!std::is_sorted(room.data(), end)) std::sort(room.data(), end);
  return {room.data(), std::unique(room.data(), end)};
}

}  // namespace

Cost CountSectors(const Addresses& addresses, Mask lanes, unsigned bytes) {
  Addresses room;
  const unsigned sectors = Distinct(addresses, lanes, 32, room).size();
  const unsigned needed = Distinct(addresses, lanes, bytes, room).size() * bytes;
  return {sectors, (needed + 31) / 32};
}

Cost CountPasses(const Addresses& addresses, Mask lanes, unsigned bytes) {
  const unsigned unit = std::max(bytes, 4U);
  const unsigned together = 128 / unit;  // Lanes, and groups of banks.
  Cost cost;
  for (unsigned first = 0; first < kLanes; first += together) {
    const Mask served = lanes & kAllLanes >> (kLanes - together) << first;
    if (served == 0) continue;
    Addresses room;
    std::array<uint8_t, kLanes> waiting{};
    for (const uint64_t place : Distinct(addresses, served, unit, room))
      ++waiting[place & (together - 1)];
    cost.actual += std::ranges::max(waiting);
    ++cost.least;
  }
  return cost;
}

}  // namespace mycudart::cpu::checks
