// The kernels of each executable graph, which the driver cannot be asked for.
#pragma once
#include "layers/tracker/launch_entry.h"

namespace mycudart::layers::tracker {

// For a launch. It gives a new graph its number, and puts its kernels into the journal.
GraphLaunch UseGraph(CUgraphExec graph, CUstream stream) noexcept;

}  // namespace mycudart::layers::tracker
