// Lines of kernels and of the host, as small numbers. 0 stands for one that is unknown.
#pragma once
#include <cstdint>
#include <string>

#include "ptx/syntax.h"

namespace mycudart::cpu::checks {

using Place = uint16_t;

struct KernelLine {
  auto operator<=>(const KernelLine&) const = default;

  std::string kernel;  // Mangled.
  std::string file;    // Empty if `line` is one of the PTX.
  int line = 0;
};

// A line in a header of the toolkit gives way to the one that it was inlined into.
KernelLine LineOf(const std::string& kernel, const ptx::Module& module,
                  const ptx::Position& position);

Place PlaceOf(const KernelLine& line);
KernelLine LineAt(Place place);

// Where the calling thread is in the program. See symbols/site.h.
uint32_t ReadHostSite();
std::string HostSite(uint32_t number);

}  // namespace mycudart::cpu::checks
