// Starting the runtime. It never shuts down.
#pragma once
#include "driver/status.h"

namespace mycudart {

// Starts the driver and the layers, and finds the devices, the first time. A failure is permanent.
Status Start();

// Says on stderr why Start failed, the first time.
void ExplainFailedStart();

}  // namespace mycudart
