#include "cpu/engine/meeting.h"

namespace mycudart::cpu {

Mask Meeting::Arrive(Mask lanes, Rule rule, Mask alive) {
  Mask awaited = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane)
    awaited |= (lanes & kLaneBit[lane]) != 0 ? members[lane] : 0;
  if ((awaited & alive & ~lanes) == 0) {
    rule(*this, lanes);
    return lanes;
  }
  for (const unsigned lane : LanesIn(lanes)) rules[lane] = rule;
  waiting |= lanes;
  return Settle(alive);
}

Mask Meeting::Settle(Mask alive) {
  Mask settled = 0;
  for (Mask rest = waiting; rest != 0;) {
    const unsigned first = FirstLane(rest);
    Mask group = 0;
    for (const unsigned lane : LanesIn(rest)) {
      if (members[lane] == members[first] && rules[lane] == rules[first]) group |= kLaneBit[lane];
    }
    rest &= ~group;
    if ((members[first] & alive & ~group) != 0) continue;
    rules[first](*this, group);
    settled |= group;
  }
  waiting &= ~settled;
  return settled;
}

}  // namespace mycudart::cpu
