// CUDA arrays. Their elements lie row by row, without gaps.
#pragma once
#include "cpu/driver/machine.h"
#include "cpu/engine/texture.h"

namespace mycudart::standin {

struct Array : Object {
  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  cpu::Level level;
};

struct MipmappedArray : Object {
  ~MipmappedArray() override {
    for (const Array* level : levels) Destroy<Array>(level);
  }
  std::vector<Array*> levels;
};

// Nothing for the formats that the CPU device lacks, such as the compressed ones.
std::optional<ptx::Type> ChannelType(CUarray_format format);
size_t ElementBytes(const CUDA_ARRAY3D_DESCRIPTOR& descriptor);

}  // namespace mycudart::standin
