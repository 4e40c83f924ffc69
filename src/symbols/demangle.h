#pragma once
#include <string>

namespace mycudart {

// The C++ name for a kernel's symbol. Any other name is returned as it is, and so is one that has
// over 64 KiB, or would have over 1 MiB. Throws std::bad_alloc.
std::string Demangle(const std::string& name);

}  // namespace mycudart
