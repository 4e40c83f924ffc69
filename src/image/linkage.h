// How a host program or shared library is linked to a CUDA runtime.
#pragma once
#include <cstdint>
#include <string>

#include "image/elf_file.h"

namespace mycudart::image {

// 12 for ".../libcudart.so.12.4", or for a wheel's "libcudart-1a2b3c.so.12". 0 for anything else.
int MajorOfRuntime(std::string_view path);

// Whether it is a copy of the driver that a wheel brings along, such as "libcuda-1a2b3c.so.1".
bool IsRenamedDriver(std::string_view path);

struct Linkage {
  enum class Embedded : uint8_t { kNone, kNvidia, kOurs };
  Embedded embedded = Embedded::kNone;  // A runtime that is linked in statically.
  bool needs_other_libraries = false;   // Than those of C and C++.
  std::string shared;                   // The name of a shared runtime that it needs, if any.
};

// Works on stripped files too. Throws Malformed.
Linkage ReadLinkage(const ElfFile& file);

}  // namespace mycudart::image
