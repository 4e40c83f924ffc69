// What an image defines.
#pragma once
#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "image/bytes.h"
#include "image/target.h"

namespace mycudart::image {

struct Variable {
  std::string_view name;
  uint64_t size = 0;
  bool managed = false;
};

// The names are mangled, and point into the image.
struct Contents {
  int architecture = 0;
  int toolkit = 0;  // That compiled it, as in CUDA_VERSION. 0 if the image does not say.
  std::vector<std::string_view> kernels;
  std::vector<Variable> variables;
};

// These also check that whatever the image refers to lies inside it: the driver's loaders take no
// size, and would read on. They throw Malformed.
Contents ReadCubin(Bytes cubin);
Contents ReadPtx(Bytes ptx);

// Nothing, for an opaque one.
inline Contents ReadImage(Kind kind, Bytes image) {
  if (IsOpaque(kind)) return {};
  return kind == Kind::kPtx ? ReadPtx(image) : ReadCubin(image);
}

// Whether a program could tell two loaded copies of the image apart: true if it has any variable
// other than the compiler's own constants (string literals, function names and math tables).
inline bool HasState(const Contents& contents) {
  for (const Variable& variable : contents.variables) {
    const std::string_view name = variable.name;
    if (!name.starts_with("$str") && !name.starts_with("__unnamed_") &&
        !name.starts_with("__cudart_")) {
      return true;
    }
  }
  return false;
}

}  // namespace mycudart::image
