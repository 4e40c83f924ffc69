// A program that is killed cannot move its recording from the live file to its name.
#pragma once
#include "trace/live_file.h"

namespace mycudart::cli {

// Starts a process that waits for this one to end, and then does that. It is not this one's child,
// and has none of its files or signals, so the program that we become cannot tell. Where it cannot
// be started, or is killed too, `mycudart report` does its work.
void PublishAfterExit(const trace::LiveFile& file);

}  // namespace mycudart::cli
