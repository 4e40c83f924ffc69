// The tracker's wrappers, by the kind of object.
#pragma once

namespace mycudart::layers::tracker {

void TrackAllocations();
void TrackGraphs();
void TrackHostFunctions();
void TrackLaunches(bool blocking);
void TrackStacks();
void TrackStreams();
void TrackTransfers();
void TrackWaits();

// Only if there is a recorder.
void RecordEarlyLoads();

}  // namespace mycudart::layers::tracker
