// The ops that the checks add to each instruction.
#pragma once
#include <string>

#include "cpu/compiler/probes.h"

namespace mycudart::cpu::checks {

Instrumentation CheckProbesFor(const std::string& kernel);

}  // namespace mycudart::cpu::checks
