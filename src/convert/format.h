// Element formats: the runtime describes them by channel, and the driver by a format and a count.
#pragma once
#include <cstdint>

#include "driver/status.h"

namespace mycudart {

struct Format {
  CUarray_format format{};
  unsigned channels = 0;
};

Status ToDriver(const cudaChannelFormatDesc& description, Format* format);
Status FromDriver(Format format, cudaChannelFormatDesc* description);

// What a texture can do with a format's values.
enum class Values : uint8_t {
  kSmallIntegers,  // Of 8 or 16 bits: read as they are, or normalised.
  kLargeIntegers,
  kFloats,      // BC6H and 10-10-10-2 too.
  kNormalised,  // The other compressed formats too.
};
Values ValuesOf(CUarray_format format);

// The unit in which an array is stored: an element, or a compressed block of 4 x 4.
struct Texel {
  size_t bytes = 1;
  size_t side = 1;
};
Status GetTexel(Format format, Texel* texel);

}  // namespace mycudart
