// Where in the program this thread is. See trace/site.h.
#pragma once
#include "layers/history/storage.h"

namespace mycudart::layers::history {

// Looks for a Python interpreter. To be called before the rest.
void PrepareSites();

journal::Text ReadSite() noexcept;

// It takes time, and so is only for `mycudart debug`.
inline journal::Text FindSite() { return IsDebugging() ? ReadSite() : 0; }

}  // namespace mycudart::layers::history
