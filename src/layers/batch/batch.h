// The batch layer: launches are held back briefly, and sequences of them that repeat are submitted
// as reused graphs. docs/batching.md has the rules.
#pragma once
#include "driver/status.h"

namespace mycudart::layers::batch {

// Reads MYCUDART_BATCH. `hindrance` says why no launch may be held in this process, if that is so.
void Start(const char* hindrance);

// The first scope chains the layer, if the setting has not.
Status BeginScope(CUstream stream);
Status EndScope(CUstream stream);

}  // namespace mycudart::layers::batch
