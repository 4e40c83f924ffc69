// What would become of a file's fat binaries on a GPU. This foretells runtime/chooser.cc, which
// decides the same from the registered wrappers.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "image/device_code.h"

namespace mycudart::image {

enum class Fate : uint8_t {
  kRuns,             // From the chosen image.
  kLinkedAtRunTime,  // No linked cubin fits, but each relocatable object has an image that does.
  kNotNeeded,        // A relocatable object whose code runs from a linked cubin.
  kNoKernels,        // No image fits, and nothing is lost.
  kCannotRun,
  kLeftToDriver,  // No image that we know fits, but an opaque one may.
};

struct Verdict {
  Fate fate = Fate::kCannotRun;
  const Entry* chosen = nullptr;  // Set for kRuns only.
};

// One verdict for each of a file's fat binaries. Unpacks images only where none fits, to see if
// they have kernels. Throws Malformed.
std::vector<Verdict> Judge(std::span<const FatBinary> fat_binaries, int gpu);

}  // namespace mycudart::image
