// A libcuda.so.1 may itself only forward to another library, as WSL 2's does.
#pragma once

namespace mycudart::driver {

// The library that exports what cuGetProcAddress gives: `library` itself, as a rule. Null if none
// does, and the shim then cannot tell which function is which.
void* FindInnerDriver(void* library);

}  // namespace mycudart::driver
