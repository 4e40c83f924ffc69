// The source lines of a recording. See symbols/site.h.
#pragma once
#include <cstdint>

namespace mycudart::recorder {

// The id of the calling thread's site, which is in the recording from then on. 0 if it is unknown.
//
// A thread that runs no Python in a process that does, such as PyTorch's backward thread, works
// for one that waits for it. So it gets the line that the latest Python thread is at.
//
// In a profile, the first Python line also starts a thread that samples where each Python thread
// goes between two of these calls.
uint32_t RecordSite(uint64_t clock);

}  // namespace mycudart::recorder
