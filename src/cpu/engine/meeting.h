// Where lanes exchange values: in shuffles, votes, matches and reductions. Partners may come from
// different instructions at different times, so each lane leaves its part here and waits.
#pragma once
#include "cpu/engine/lanes.h"

namespace mycudart::cpu {

struct Meeting {
  // Gives each of `lanes` its result, from the parts of those among them that are its members.
  // Only lanes with the same rule meet.
  using Rule = void (*)(Meeting& meeting, Mask lanes);

  // These return the lanes that now have their results.
  Mask Arrive(Mask lanes, Rule rule, Mask alive);
  Mask Settle(Mask alive);

  Lanes<Mask> members;  // Whom each lane waits for.
  Lanes<uint64_t> value;
  Lanes<uint32_t> source;  // The lane that a shuffle reads.
  Lanes<uint64_t> result;
  std::array<Rule, kLanes> rules;
  Mask waiting = 0;
};

}  // namespace mycudart::cpu
