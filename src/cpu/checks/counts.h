// For `profile --cpu`: what each line of a kernel asks of a GPU's lanes, sectors and banks.
#pragma once
#include <optional>
#include <string>

#include "cpu/compiler/probes.h"
#include "cpu/engine/launch.h"

namespace mycudart::cpu::checks {

Instrumentation CountProbesFor(const std::string& kernel);

// Runs a kernel that has those, and then writes its counts so far.
std::optional<Fault> RunCounted(const Launch& launch);

}  // namespace mycudart::cpu::checks
