// The record layer: tells the recorder of launches, and of the allocations that their pointer
// arguments may lie in.
#pragma once

namespace mycudart::layers::record {

// Only if there is a recorder.
void Start();

}  // namespace mycudart::layers::record
