#pragma once
#include <cuda.h>

namespace mycudart::layers::queue {

// Whether that kernel's code is known, and has nothing that image/graph_hazards.h lists. Its
// context must be current.
bool RunsAlikeInGraphs(CUfunction handle);

// For when code may have been unloaded.
void ForgetRegisteredCode();

}  // namespace mycudart::layers::queue
