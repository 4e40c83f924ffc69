// CUPTI supplies the times of the GPU's work, and nothing else.
#pragma once
#include <optional>
#include <string>

#include "trace/hooks.h"

namespace mycudart::recorder {

// Has CUPTI start with the driver, if those times are wanted.
void ArrangeCupti();

// Says that there will be no times, if the driver has started and CUPTI has not.
void ExpectCupti();

// Opens CUPTI and subscribes. Returns why it could not, or nothing.
std::string Subscribe();

// The id by which CUPTI's records will name the work that this thread has just submitted to that
// stream, if it is known. 0 if there is none. Each is given out once.
uint32_t TakeCorrelation(std::optional<trace::Stream> stream);

// Has CUPTI report the page faults of managed memory from now on, if it runs and can.
void WatchPageFaults();

}  // namespace mycudart::recorder
