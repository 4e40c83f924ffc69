// Records the driver's calls other than launches: copies, memsets, waits, and whatever is slow.
// Only the shim sees those begin and end.
#pragma once
#include <cuda.h>

namespace mycudart::layers::record {

// Has the wrappers of copies, memsets, waits and loads add what only they know of a call.
void DescribeCalls();

// Only if there is a recorder.
void BeginCall(const char* function, bool may_wait) noexcept;
void EndCall(const char* function, bool may_wait, CUresult result) noexcept;

}  // namespace mycudart::layers::record
