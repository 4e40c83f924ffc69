// It follows "Texture Fetching" in the CUDA Programming Guide.
#include "cpu/engine/texture.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/engine/formats.h"
#include "cpu/engine/lanes.h"

namespace mycudart::cpu {
namespace {

using Colour = std::array<double, 4>;
using Cell = std::array<int64_t, 3>;

class Sampler {
 public:
  Sampler(const Texture& texture, unsigned level, unsigned dimensions, uint64_t slice)
      : texture_(texture),
        level_(texture.levels[level]),
        dimensions_(dimensions),
        slice_(std::min<uint64_t>(slice, level_.size[2] - 1)) {}

  static bool GivesIntegers(const Texture& texture) {
    return !ptx::IsFloat(texture.type) && ((texture.sampler.flags & CU_TRSF_READ_AS_INTEGER) != 0 ||
                                           ptx::SizeOf(texture.type) == 4);
  }

  Colour Read(Cell cell) const {
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      if (!Wrap(axis, cell[axis])) return Border();
    }
    const std::byte* texel =
        level_.At(cell[0] * texture_.TexelBytes(), cell[1], dimensions_ == 3 ? cell[2] : slice_);
    const unsigned bytes = ptx::SizeOf(texture_.type);
    Colour colour{};
    for (unsigned channel = 0; channel < texture_.channels; ++channel, texel += bytes) {
      uint64_t bits = 0;
      std::memcpy(&bits, texel, bytes);
      colour[channel] = ValueOf(bits, channel);
    }
    return colour;
  }

  // The first of the texels around a position, and the weight of the second along each axis. The
  // hardware keeps 8 bits of that.
  std::pair<Cell, std::array<double, 3>> Neighbours(const std::array<float, 3>& position) const {
    Cell cell{};
    std::array<double, 3> weights{};
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      const double place = std::floor((InTexels(position, axis) - 0.5) * 256 + 0.5) / 256;
      cell[axis] = static_cast<int64_t>(std::floor(place));
      weights[axis] = place - std::floor(place);
    }
    return {cell, weights};
  }

  Colour Filter(const std::array<float, 3>& position) const {
    if (texture_.sampler.filterMode == CU_TR_FILTER_MODE_POINT || GivesIntegers(texture_)) {
      Cell cell{};
      for (unsigned axis = 0; axis < dimensions_; ++axis)
        cell[axis] = static_cast<int64_t>(std::floor(InTexels(position, axis)));
      return Read(cell);
    }
    const auto [first, weights] = Neighbours(position);
    Colour sum{};
    for (unsigned corner = 0; corner < 1U << dimensions_; ++corner) {
      Cell cell = first;
      double weight = 1;
      for (unsigned axis = 0; axis < dimensions_; ++axis) {
        const bool is_second = (corner >> axis & 1) != 0;
        cell[axis] += is_second;
        weight *= is_second ? weights[axis] : 1 - weights[axis];
      }
      if (weight == 0) continue;
      const Colour colour = Read(cell);
      for (unsigned channel = 0; channel < 4; ++channel) sum[channel] += weight * colour[channel];
    }
    return sum;
  }

  void ClampAlways() { always_clamps_ = true; }

 private:
  bool IsNormalised() const {
    return always_clamps_ || (texture_.sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
  }

  double InTexels(const std::array<float, 3>& position, unsigned axis) const {
    const double place = double{position[axis]} * (IsNormalised() ? level_.size[axis] : 1);
    return std::isnan(place) ? 0 : std::clamp(place, -0x1p40, 0x1p40);
  }

  // Returns false for the border.
  bool Wrap(unsigned axis, int64_t& index) const {
    const int64_t size = level_.size[axis];
    if (index >= 0 && index < size) return true;
    const CUaddress_mode mode = texture_.sampler.addressMode[axis];
    if (texture_.is_linear_memory || (mode == CU_TR_ADDRESS_MODE_BORDER && !always_clamps_))
      return false;
    if (mode == CU_TR_ADDRESS_MODE_CLAMP || !IsNormalised() || always_clamps_) {
      index = std::clamp<int64_t>(index, 0, size - 1);
      return true;
    }
    const int64_t period = mode == CU_TR_ADDRESS_MODE_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    if (index >= size) index = period - 1 - index;
    return true;
  }

  Colour Border() const {
    Colour colour{};
    for (unsigned channel = 0; channel < texture_.channels && !texture_.is_linear_memory;
         ++channel) {
      const float given = texture_.sampler.borderColor[channel];
      colour[channel] = GivesIntegers(texture_) ? std::bit_cast<int32_t>(given) : double{given};
    }
    return colour;
  }

  double ValueOf(uint64_t bits, unsigned channel) const {
    const ptx::Type type = texture_.type;
    if (ptx::IsFloat(type)) return Decode(bits, type);
    const auto number = static_cast<double>(
        static_cast<int64_t>(Extend(bits, ptx::BitsOf(type), ptx::IsSigned(type))));
    if (GivesIntegers(texture_)) return number;
    const int largest = (1 << (ptx::BitsOf(type) - ptx::IsSigned(type))) - 1;
    const double share = std::max(number / largest, -1.0);
    if ((texture_.sampler.flags & CU_TRSF_SRGB) == 0 || channel == 3) return share;
    return share <= 0.04045 ? share / 12.92 : std::pow((share + 0.055) / 1.055, 2.4);
  }

  const Texture& texture_;
  const Level& level_;
  unsigned dimensions_;
  uint64_t slice_;
  bool always_clamps_ = false;
};

Texel ToTexel(const Texture& texture, const Colour& colour) {
  Texel texel;
  for (unsigned channel = 0; channel < 4; ++channel) {
    texel[channel] = Sampler::GivesIntegers(texture)
                         ? static_cast<uint32_t>(static_cast<int64_t>(colour[channel]))
                         : std::bit_cast<uint32_t>(static_cast<float>(colour[channel]));
  }
  return texel;
}

// Turns a cube's direction into a position on one face.
Sampler SamplerFor(const Texture& texture, unsigned level, TexturePoint& point) {
  if (!point.is_cube) return {texture, level, point.dimensions, point.layer};
  const auto [x, y, z] = point.position;
  const unsigned axis = std::abs(x) > std::max(std::abs(y), std::abs(z)) ? 0
                        : std::abs(y) > std::abs(z)                      ? 1
                                                                         : 2;
  const float major = std::abs(point.position[axis]);
  const unsigned face = 2 * axis + (point.position[axis] < 0);
  const float s = std::array{-z, z, x, x, x, -x}[face];
  const float t = std::array{-y, -y, z, -z, -y, -y}[face];
  point.position = {(s / major + 1) / 2, (t / major + 1) / 2, 0};
  Sampler sampler(texture, level, 2, uint64_t{point.layer} * 6 + face);
  sampler.ClampAlways();
  return sampler;
}

}  // namespace

Texel Sample(const Texture& texture, TexturePoint point) {
  const CUDA_TEXTURE_DESC& settings = texture.sampler;
  const auto filter = [&](float level) {
    TexturePoint on_face = point;
    const Sampler sampler = SamplerFor(texture, static_cast<unsigned>(level), on_face);
    return sampler.Filter(on_face.position);
  };
  float level = std::fmax(point.level + settings.mipmapLevelBias, settings.minMipmapLevelClamp);
  level = std::fmin(level, settings.maxMipmapLevelClamp);
  level = std::fmin(std::fmax(level, 0.0F), static_cast<float>(texture.levels.size() - 1));
  if (settings.mipmapFilterMode == CU_TR_FILTER_MODE_POINT)
    return ToTexel(texture, filter(std::floor(level + 0.5F)));
  Colour colour = filter(std::floor(level));
  if (const double weight = std::floor((level - std::floor(level)) * 256) / 256; weight != 0) {
    const Colour next = filter(std::ceil(level));
    for (unsigned i = 0; i < 4; ++i) colour[i] += weight * (next[i] - colour[i]);
  }
  return ToTexel(texture, colour);
}

Texel Gather(const Texture& texture, TexturePoint point, unsigned channel) {
  const Sampler sampler = SamplerFor(texture, 0, point);
  const Cell first = sampler.Neighbours(point.position).first;
  const auto read = [&](int x, int y) {
    return sampler.Read({first[0] + x, first[1] + y})[channel];
  };
  return ToTexel(texture, {read(0, 1), read(1, 1), read(1, 0), read(0, 0)});
}

Texel Fetch(const Texture& texture, unsigned dimensions, std::array<int32_t, 3> position,
            uint32_t layer) {
  const Sampler sampler(texture, 0, dimensions, layer);
  return ToTexel(texture, sampler.Read({position[0], position[1], position[2]}));
}

uint64_t TextureTable::Add(Texture texture) {
  const std::scoped_lock lock(mutex_);
  textures_[++last_handle_] = std::make_shared<const Texture>(std::move(texture));
  return last_handle_;
}

void TextureTable::Remove(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  textures_.erase(handle);
}

std::shared_ptr<const Texture> TextureTable::Find(uint64_t handle) const {
  const std::scoped_lock lock(mutex_);
  const auto found = textures_.find(handle);
  return found != textures_.end() ? found->second : nullptr;
}

TextureTable& Textures() {
  static auto* const table = new TextureTable;
  return *table;
}

}  // namespace mycudart::cpu
