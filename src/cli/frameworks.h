// What the native frames of well-known libraries say about a site.
#pragma once
#include "cli/site.h"

namespace mycudart::cli {

inline constexpr std::string_view kPyTorchsCache = "PyTorch's cache";

// To be called for each frame, from the innermost outwards, which has `depth` 0.
void RecogniseFrame(std::string_view file, std::string_view function, size_t depth, Site& site);

// Of PyTorch's operations. The first are item() and its like, and the second to() and its like.
bool ReadsAValue(std::string_view operation);
bool CopiesATensor(std::string_view operation);

}  // namespace mycudart::cli
