// A copy between pageable memory and a device, as rows of bytes. The ring holds them without gaps,
// so a position in the copy is a count of bytes.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <cstdint>

namespace mycudart::layers::staging {

struct Box {
  size_t width = 0;
  size_t rows = 1;  // In each slice.
  size_t slices = 1;
  size_t bytes() const { return width * rows * slices; }
};

// One end of a copy.
struct Pitched {
  uintptr_t start = 0;
  size_t pitch = 0;
  size_t rows = 1;  // From one slice to the next.
};

struct Transfer {
  uintptr_t AddressOf(const Pitched& end, size_t position) const {
    const size_t row = position / box.width;
    return end.start + (row / box.rows * end.rows + row % box.rows) * end.pitch +
           position % box.width;
  }

  // From its first byte to its last.
  size_t SpanOf(const Pitched& end) const {
    return AddressOf(end, box.bytes() - 1) + 1 - end.start;
  }

  // The largest box that begins at `position` and has at most `most` bytes. Five cover any stretch.
  Box BoxAt(size_t position, size_t most) const {
    const size_t slice = box.width * box.rows;
    if (position % box.width != 0 || most < box.width)
      return {std::min(most, box.width - position % box.width)};
    if (position % slice != 0 || most < slice)
      return {box.width, std::min(most, slice - position % slice) / box.width};
    return {box.width, box.rows, most / slice};
  }

  Box box;
  Pitched host;
  Pitched device;
  bool to_device = false;
  CUcontext context = nullptr;  // The current one.
  int ordinal = 0;              // Of its device.
};

}  // namespace mycudart::layers::staging
