// The source lines of a recording. See symbols/site.h.
#pragma once
#include <cstdint>

#include "symbols/site_reader.h"

namespace mycudart::recorder {

// The id of the calling thread's site, which is in the recording from then on. 0 if it is unknown.
//
// In a profile, the first Python line also starts a thread that samples where each Python thread
// goes between two of these calls.
uint32_t RecordSite(uint64_t clock, symbols::Depth depth);

}  // namespace mycudart::recorder
