// Memory that is allocated and freed in a stream's order, from pools or by graphs.
#pragma once
#include "cpu/driver/memory.h"

namespace mycudart::standin {

// Frees the allocation for the host. Kernels can reach it while the result lives.
std::shared_ptr<void> Release(Allocation& allocation);

}  // namespace mycudart::standin
