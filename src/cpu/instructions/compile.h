// Turns a kernel's PTX into ops.
#pragma once
#include <memory>

#include "cpu/compiler/probes.h"
#include "cpu/compiler/program.h"

namespace mycudart::cpu {

// Compiles the kernel and whatever it may call, and nothing else of the program. Throws Unsupported
// or ptx::Malformed.
std::shared_ptr<const CompiledKernel> Compile(const Program& program, const ptx::Symbol& kernel,
                                              const Instrumentation& instrumentation = {});

}  // namespace mycudart::cpu
