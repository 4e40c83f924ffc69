// Launches, for streams and for graphs.
#pragma once
#include "dryrun/control.h"
#include "dryrun/machine.h"

namespace mycudart::dryrun {

// Checks a launch into `context`, and copies what a kernel would be given.
CUresult PrepareLaunch(const CUlaunchConfig& config, CUfunction handle, void* const* arguments,
                       void* const* extra, CUcontext context, Launch* launch);

// In place of running it.
void KeepLaunch(const Launch& launch);

}  // namespace mycudart::dryrun
