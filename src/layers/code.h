// What the code behind a kernel uses, for the layers that ask.
#pragma once
#include <optional>

#include "image/kernel_uses.h"
#include "layers/kernels.h"

namespace mycudart::layers {

// Only what is loaded from then on is known, and our runtime's kernels.
void WatchCode();

// Nothing if its load was not seen, or was from a file. The first question about an image reads it.
std::optional<bool> IsAmong(image::KernelSet image::KernelUses::* set, const KernelRecord& kernel);

}  // namespace mycudart::layers
