// Where the dynamic linker would look for libcuda.so.1. The shim cannot ask it, since the answer
// would be the shim.
#pragma once
#include <string>
#include <vector>

namespace mycudart::driver {

// The files of that name, in the dynamic linker's order: the run path of whatever needs it and
// LD_LIBRARY_PATH, then ldconfig's cache, then the system's folders.
std::vector<std::string> FindCandidates();

}  // namespace mycudart::driver
