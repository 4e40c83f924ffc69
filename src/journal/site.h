// Showing the journal's sites. See symbols/site.h.
#pragma once
#include <functional>
#include <string>

#include "symbols/site.h"

namespace mycudart::journal {

// Turns a site into text, which is empty if the place is unknown. For a launch, `kernel` is the
// mangled name, since nvcc's host stub of that name is not the place.
using DescribeSite = std::function<std::string(const std::string& site, const std::string& kernel)>;

inline std::string PythonLineOnly(const std::string& site, const std::string& /*kernel*/) {
  return symbols::PythonLineOf(site);
}

}  // namespace mycudart::journal
