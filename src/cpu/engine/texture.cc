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

// Without SSE4, std::floor is a call.
int64_t Floor(double value) {
  const auto whole = static_cast<int64_t>(value);
  return whole - (value < static_cast<double>(whole));
}

// Weights have 8 bits.
constexpr int kWhole = 256;

// What side 0 or 1 gets of `share`, if side 1 has that weight. A tie goes to the `favoured` side.
int Part(int share, int weight, int side, int favoured) {
  const int upper = (share * weight + kWhole / 2 - 1 + favoured) / kWhole;
  return side == 1 ? upper : share - upper;
}

bool GivesIntegers(const Texture& texture) {
  return !ptx::IsFloat(texture.type) &&
         ((texture.sampler.flags & CU_TRSF_READ_AS_INTEGER) != 0 || texture.channel_bytes == 4);
}

bool Blends(const Texture& texture) {
  return texture.sampler.filterMode == CU_TR_FILTER_MODE_LINEAR && !GivesIntegers(texture);
}

class Sampler {
 public:
  Sampler(const Texture& texture, unsigned level, unsigned dimensions, uint64_t slice)
      : texture_(texture),
        level_(texture.levels[level]),
        dimensions_(dimensions),
        slice_(std::min<uint64_t>(slice, level_.size[2] - 1)) {}

  Colour Read(Cell cell) const {
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      if (!Wrap(axis, cell[axis])) return Border();
    }
    const std::byte* texel =
        level_.At(cell[0] * texture_.TexelBytes(), cell[1], dimensions_ == 3 ? cell[2] : slice_);
    const unsigned bytes = texture_.channel_bytes;
    Colour colour{};
    for (unsigned channel = 0; channel < texture_.channels; ++channel, texel += bytes) {
      const uint32_t bits = bytes == 4   ? *reinterpret_cast<const uint32_t*>(texel)
                            : bytes == 2 ? *reinterpret_cast<const uint16_t*>(texel)
                                         : *reinterpret_cast<const uint8_t*>(texel);
      colour[channel] = ValueOf(bits, channel);
    }
    return colour;
  }

  // The first of the texels around a position, and the weight of the second along each axis.
  std::pair<Cell, std::array<int, 3>> Neighbours(const std::array<float, 3>& position) const {
    Cell cell{};
    std::array<int, 3> weights{};
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      const auto place = Floor((InTexels(position, axis) - 0.5) * kWhole + 0.5);
      cell[axis] = place >> 8;
      weights[axis] = static_cast<int>(place & 255);
    }
    return {cell, weights};
  }

  // Adds the texels at a position to `sum`, with weights that come to `share`.
  void Filter(const std::array<float, 3>& position, int share, Colour& sum) const {
    const auto add = [&](const Cell& cell, int weight) {
      if (weight == 0) return;
      const Colour colour = Read(cell);
      for (unsigned channel = 0; channel < 4; ++channel)
        sum[channel] += colour[channel] * weight / kWhole;
    };
    if (!Blends(texture_)) {
      Cell cell{};
      for (unsigned axis = 0; axis < dimensions_; ++axis)
        cell[axis] = Floor(InTexels(position, axis));
      return add(cell, share);
    }
    // A GPU divides the share along z, x and y in turn, and rounds in favour of the diagonal.
    const auto [first, weights] = Neighbours(position);
    for (const int z : {0, 1}) {
      const int of_slice = Part(share, weights[2], z, 1);
      for (const int x : {0, 1}) {
        const int of_column = Part(of_slice, weights[0], x, 1);
        for (const int y : {0, 1})
          add({first[0] + x, first[1] + y, first[2] + z}, Part(of_column, weights[1], y, x));
      }
    }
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

  double ValueOf(uint32_t bits, unsigned channel) const {
    const ptx::Type type = texture_.type;
    if (ptx::IsFloat(type))
      return type == ptx::Type::kF32 ? std::bit_cast<float>(bits) : HalfToFloat(bits);
    const auto number = static_cast<double>(
        static_cast<int64_t>(Extend(bits, 8 * texture_.channel_bytes, ptx::IsSigned(type))));
    if (GivesIntegers(texture_)) return number;
    const int largest = (1 << (8 * texture_.channel_bytes - ptx::IsSigned(type))) - 1;
    const double share = number / largest;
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
  std::ranges::transform(colour, texel.begin(), [&](double value) {
    if (GivesIntegers(texture)) return static_cast<uint32_t>(static_cast<int64_t>(value));
    if (!ptx::IsFloat(texture.type)) {
      // A blend of normalised integers has 16 bits. The small amount makes a tie round up.
      const double steps = ptx::IsSigned(texture.type) ? INT16_MAX : UINT16_MAX;
      if (Blends(texture))
        value = static_cast<double>(Floor(value * steps + 0.5 + 0x1p-20)) / steps;
      value = std::max(value, -1.0);
    }
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  });
  return texel;
}

// In 256ths.
int ChooseLevel(const Texture& texture, const TexturePoint& point) {
  const CUDA_TEXTURE_DESC& settings = texture.sampler;
  float level = std::fmax(point.level + settings.mipmapLevelBias, settings.minMipmapLevelClamp);
  level = std::fmin(level, settings.maxMipmapLevelClamp);
  level = std::fmin(std::fmax(level, 0.0F), static_cast<float>(texture.levels.size() - 1));
  if (settings.mipmapFilterMode == CU_TR_FILTER_MODE_POINT || GivesIntegers(texture))
    level = std::round(level);
  return static_cast<int>(level * kWhole);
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

[[gnu::flatten]] Texel Sample(const Texture& texture, const TexturePoint& point) {
  Colour colour{-0.0, -0.0, -0.0, -0.0};  // Adding to these keeps the sign of a zero.
  const int place = texture.levels.size() > 1 ? ChooseLevel(texture, point) : 0;
  for (int level = place / kWhole; level * kWhole < place + kWhole; ++level) {
    TexturePoint on_face = point;
    const Sampler sampler = SamplerFor(texture, level, on_face);
    sampler.Filter(on_face.position, kWhole - std::abs(level * kWhole - place), colour);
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
