// The driver's linker, for -rdc code.
#pragma once
#include <span>
#include <string>

#include "driver/status.h"
#include "image/container.h"

namespace mycudart {

// Links relocatable images into a cubin for architecture `gpu`.
Status Link(std::span<const image::Entry> objects, int gpu, std::string* cubin, std::string* log);

}  // namespace mycudart
