// Launches, for streams and for graphs.
#pragma once
#include "dryrun/control.h"
#include "dryrun/machine.h"

namespace mycudart::dryrun {

// Checks a launch into `context`, and copies what its kernel would be given, unless `launch` is
// null.
CUresult PrepareLaunch(const CUlaunchConfig& config, CUfunction handle, void* const* arguments,
                       void* const* extra, CUcontext context, Launch* launch);

// Adds it to the graph of its stream, if that is being captured.
void Capture(const Launch& launch);

// In place of running it.
void KeepLaunch(const Launch& launch);

}  // namespace mycudart::dryrun
