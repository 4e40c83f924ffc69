// Which copies can be staged: those between pageable memory and the current, primary context that
// the driver is sure to accept. Chunks would lose its check of the whole range.
#pragma once
#include <optional>

#include "layers/families.h"
#include "layers/staging/transfer.h"

namespace mycudart::layers::staging {

std::optional<Transfer> AsTransfer(const LinearCopy& copy);
std::optional<Transfer> AsTransfer(const CUDA_MEMCPY3D& copy);

}  // namespace mycudart::layers::staging
