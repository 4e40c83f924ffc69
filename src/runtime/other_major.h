#pragma once

namespace mycudart {

// Says so, once, if a CUDA runtime of another major version is loaded.
void WarnOfOtherMajor();

}  // namespace mycudart
