// Textures and surfaces: what their handles stand for, and how a texture is sampled.
#pragma once
#include <cuda.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/engine/memory.h"
#include "ptx/type.h"

namespace mycudart::cpu {

// One mipmap level. Its slices are a volume's depth, or its layers and their faces.
struct Level {
  std::byte* At(uint64_t byte, uint64_t row, uint64_t slice) const {
    return region.host + (slice * size[1] + row) * pitch + byte;
  }

  Region region;
  std::array<uint32_t, 3> size{1, 1, 1};
  uint64_t pitch = 0;
};

struct Texture {
  unsigned TexelBytes() const { return channels * channel_bytes; }

  std::vector<Level> levels;
  ptx::Type type = ptx::Type::kU8;  // Of each channel.
  unsigned channel_bytes = 1;
  unsigned channels = 1;
  bool is_linear_memory = false;
  CUDA_TEXTURE_DESC sampler{};  // A surface has none.
};

// The channels as registers take them: floats, or integers that are read as they are.
using Texel = std::array<uint32_t, 4>;

// Where a texture is read.
struct TexturePoint {
  unsigned dimensions = 1;
  std::array<float, 3> position{};  // Or a direction, for a cube.
  bool is_cube = false;
  uint32_t layer = 0;
  float level = 0;
};

Texel Sample(const Texture& texture, const TexturePoint& point);

// That channel of the four texels that a filter in two dimensions would blend.
Texel Gather(const Texture& texture, TexturePoint point, unsigned channel);

// With whole coordinates, and no filter.
Texel Fetch(const Texture& texture, unsigned dimensions, std::array<int32_t, 3> position,
            uint32_t layer);

// Any thread may use it.
class TextureTable {
 public:
  uint64_t Add(Texture texture);
  void Remove(uint64_t handle);
  std::shared_ptr<const Texture> Find(uint64_t handle) const;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<const Texture>> textures_;
  uint64_t last_handle_ = 0;
};

TextureTable& Textures();

}  // namespace mycudart::cpu
