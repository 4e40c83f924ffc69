// What a process says when a fault first surfaces in one of its calls.
#pragma once
#include <driver_types.h>

namespace mycudart::layers::tracker {

// `is_certain` says that the fault has come during a launch that waits for its kernel.
void ReportFault(cudaError_t fault, bool is_certain) noexcept;

}  // namespace mycudart::layers::tracker
