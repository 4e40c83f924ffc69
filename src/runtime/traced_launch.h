// Launches while a trace is being made.
#pragma once
#include "runtime/registry.h"

namespace mycudart {

// Part of Start.
void PrepareTracedLaunches();

// Calls cuLaunchKernelEx, and records that. `kernel` is null if `function` is the program's own.
Status TracedLaunch(Kernel* kernel, CUfunction function, const CUlaunchConfig& config,
                    void** arguments);

// Records a launch that failed before there was a function to launch.
[[gnu::cold]] void TraceUnloadable(const Kernel& kernel, const CUlaunchConfig& config,
                                   Status status);

Status TracedGraphLaunch(CUgraphExec graph, CUstream stream);

}  // namespace mycudart
