// A recording as JSON in the Trace Event format, which Perfetto opens. It is written as it is read.
#pragma once
#include <ostream>

namespace mycudart::cli {

class Playback;

// Throws trace::Unreadable, and std::ios::failure if `out` fails.
void WriteTimeline(Playback& playback, std::ostream& out);

}  // namespace mycudart::cli
