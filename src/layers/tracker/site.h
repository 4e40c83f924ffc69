// Where in the program this thread is. See symbols/site.h.
#pragma once
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {

// Looks for a Python interpreter. To be called before the rest.
void PrepareSites();

journal::Text ReadSite() noexcept;

// It takes time, and so is only for `mycudart debug`.
inline journal::Text FindSite() { return IsDebugging() ? ReadSite() : 0; }

}  // namespace mycudart::layers::tracker
