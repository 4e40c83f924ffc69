// Values that nothing has set. Reading or copying one is no mistake, since padding is like that. So
// each is followed through registers and memory, and reported only where it comes to matter.
#pragma once
#include <functional>

#include "cpu/checks/findings.h"
#include "cpu/engine/lanes.h"

namespace mycudart::cpu::checks {

// The number of a read that gave such values. 0 is none.
using Origin = uint16_t;

// Of one register. A value counts as unset only if all its bytes are.
struct Taint {
  void Add(const Taint& other) {
    if (other.computed != 0 || (other.lanes != 0 && computed == 0)) origin = other.origin;
    lanes |= other.lanes;
    computed |= other.computed;
  }
  Taint Of(Mask some) const { return {lanes & some, computed & some, origin}; }
  State StateOf(unsigned lane) const { return origin << 1 | (computed >> lane & 1); }

  Mask lanes = 0;
  Mask computed = 0;  // Those among them that are more than a copy.
  Origin origin = 0;  // The lanes share one, which is that of a computed value if there is any.
};

inline Taint TaintOf(State state, unsigned lane) {
  return {kLaneBit[lane], IsComputed(state) ? kLaneBit[lane] : 0, static_cast<Origin>(state >> 1)};
}

enum class Lack : uint8_t { kWrite, kPartner };  // Of memory, or of a shuffle.

// Reads at one place, of memory that was allocated at one site, are one origin. It returns 0 once
// there are too many.
Origin OriginOf(Lack lack, const Actor& reader, uint32_t made_at,
                const std::function<Whereabouts()>& memory);

// `user` has done something with the value that matters.
void ReportUnset(Origin origin, const Actor& user);

}  // namespace mycudart::cpu::checks
