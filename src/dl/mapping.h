// Where an address lies in the process.
#pragma once
#include <span>
#include <string>

namespace mycudart {

struct Mapping {
  std::span<const char> readable;  // From the address on. Empty if it cannot be read.
  std::string file;                // Empty if no program or shared library holds the address.
};

// A fat binary is registered without a size. This finds how far it can be trusted to reach.
Mapping FindMapping(const void* address);

}  // namespace mycudart
