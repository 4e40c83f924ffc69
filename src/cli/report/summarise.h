// Reads a recording, and adds its processes up.
#pragma once
#include "cli/report/playback.h"
#include "cli/report/summary.h"

namespace mycudart::cli {

// Throws trace::Unreadable.
Summary Summarise(Playback& playback);

}  // namespace mycudart::cli
