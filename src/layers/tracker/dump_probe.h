// With core dumps on, the driver lets a short kernel that has faulted finish, and a wait for it
// succeed. It starts the dump up to 130 ms later, and a process that ends by then hides the fault.
// Only the work that is submitted next is held up, so under `mycudart debug` each wait submits
// some.
#pragma once
#include "driver/status.h"

namespace mycudart::layers::tracker {

// For a stream that was just seen to finish. If a kernel has faulted, this does not return, or
// returns the fault. Any other error means that it cannot tell.
Status ProbeIdleStream(CUcontext context, CUstream stream) noexcept;

// For the end of a context, or of the process. It waits for up to a second for each context.
void ProbeBusyContexts() noexcept;

}  // namespace mycudart::layers::tracker
