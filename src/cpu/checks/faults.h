// The findings that end a kernel, as they would on a GPU.
#pragma once
#include "cpu/checks/jobs.h"
#include "cpu/engine/launch.h"

namespace mycudart::cpu::checks {

void ReportFault(const Fault& fault, const Launch& launch, const Job& job);

}  // namespace mycudart::cpu::checks
