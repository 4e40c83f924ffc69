// The list of launches that tests read. All of this is only for use inside Call.
#pragma once
#include "cpu/driver/machine.h"

namespace mycudart::standin {

size_t KeptLaunches();

// Says where those after the first `count` went.
void MarkLaunchesSince(size_t count, CUstream stream, bool in_graph);

}  // namespace mycudart::standin
