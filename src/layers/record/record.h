// The record layer: tells the recorder of launches and allocations, and of the calls in calls.h.
#pragma once

namespace mycudart::layers::record {

// Only if there is a recorder.
void Start();

}  // namespace mycudart::layers::record
