// A trace that is set up by variables, and not by the command, has no shim preloaded. So the
// recorder opens it, in order to see a static cudart, cuBLAS, cuDNN, NCCL or Triton.
#pragma once

namespace mycudart::recorder {

// Opens the shim if anything could bypass our runtime, or else says what will go unseen.
void ArrangeShim();

// Another library's constructor may have started it before ours ran.
bool HasDriverStarted();

}  // namespace mycudart::recorder
