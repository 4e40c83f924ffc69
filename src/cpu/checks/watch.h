// The observers of the CPU device: the checks of `debug --cpu`, and the counts of `profile --cpu`.
//
//   shadow.h                          what is remembered of each word of memory
//   jobs.h, block_order.h             the order among streams' work, and within a launch. Both may
//                                     claim too much order, and never too little
//   unset.h, taint_probes.h           following unset values until they matter
//   check_probes.h, block_checker.h   what is added to each instruction, and what that calls
//   counts.h, requests.h              the counts
#pragma once
#include <optional>
#include <string>

#include "cpu/compiler/probes.h"
#include "cpu/engine/launch.h"

namespace mycudart::cpu::checks {

// The probes that are asked for, if any. `kernel` is mangled.
Instrumentation Instrument(const std::string& kernel);

// Run, for a kernel that has those. The checks report its fault themselves.
std::optional<Fault> RunWatched(const Launch& launch);

}  // namespace mycudart::cpu::checks
