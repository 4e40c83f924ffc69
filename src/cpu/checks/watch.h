// The observers of the CPU device: the checks of `debug --cpu`, and the counts of `profile --cpu`.
// docs/architecture.md says how they work.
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
