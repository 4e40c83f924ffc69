// Where in the program this thread is. See symbols/site.h.
#pragma once
#include "layers/tracker/storage.h"
#include "symbols/site_reader.h"

namespace mycudart::layers::tracker {

// Looks for a Python interpreter. To be called before the rest.
void PrepareSites();

journal::Text ReadSite(symbols::Depth depth) noexcept;

// It takes time, and so is only for `mycudart debug`.
inline journal::Text FindSite(symbols::Depth depth = symbols::Depth::kPython) {
  return IsDebugging() ? ReadSite(depth) : 0;
}

}  // namespace mycudart::layers::tracker
