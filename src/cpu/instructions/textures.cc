// Reading textures, and reading and writing surfaces.
#include <cmath>
#include <cstring>

#include "cpu/engine/texture.h"
#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// An instruction's geometry, with its [handle, {layer, x, y, z}].
struct Site {
  Site(Form& form, const Operand& operand) {
    const unsigned geometry = form.TakeOneOf({"1d", "2d", "3d", "cube", "a1d", "a2d", "acube"});
    dimensions = std::array{1, 2, 3, 3, 1, 2, 3}[geometry];
    is_cube = geometry == 3 || geometry == 6;
    const bool is_layered = geometry > 3;
    if (operand.kind != Operand::Kind::kAddress || operand.parts.size() != 2) form.Refuse();
    handle = form.Source(operand.parts[0], Type::kB64);
    const std::span<const Operand> parts = form.Parts(operand.parts[1]);
    if (parts.size() < dimensions + is_layered) form.Fail("has too few coordinates");
    const Value zero = form.emitter().Constant(0, Width::k32);
    layer = is_layered ? form.Source(parts[0], Type::kB32) : zero;
    for (unsigned axis = 0; axis < 3; ++axis)
      position[axis] = axis < dimensions ? form.Source(parts[is_layered + axis], Type::kB32) : zero;
  }

  template <typename T>
  std::array<T, 3> Position(const Warp& warp, unsigned lane) const {
    const auto get = [&](unsigned axis) { return warp[Reg<T>{position[axis].slot}][lane]; };
    return {get(0), get(1), get(2)};
  }
  uint32_t Layer(const Warp& warp, unsigned lane) const { return warp.Get(layer, lane); }
  TexturePoint Point(const Warp& warp, unsigned lane) const {
    return {dimensions, Position<float>(warp, lane), is_cube, Layer(warp, lane)};
  }

  unsigned dimensions;
  bool is_cube;
  Value handle, layer;
  std::array<Value, 3> position;
};

void ForEachTexture(Warp& warp, Value handle, auto visit) {
  const Texture* texture = nullptr;
  uint64_t last = 0;
  for (const unsigned lane : LanesIn(warp.active())) {
    if (const uint64_t own = warp.Get(handle, lane); texture == nullptr || own != last)
      texture = warp.block().regions().FindTexture(last = own);
    if (texture == nullptr) {
      throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS,
                  Concat(DescribeAddress(last), " is no texture or surface object"), lane);
    }
    visit(*texture, lane);
  }
}

// Sets the first operand to `read(texture, warp, lane)`.
void EmitTextureRead(Form& form, Value handle, auto read) {
  // After a "|", a predicate says whether the texels are resident. They always are.
  const bool has_flag = form[0].kind == Operand::Kind::kPair;
  if (has_flag) {
    form.EmitCopy(form.Result(form[0].parts[1], Type::kPred),
                  form.emitter().Constant(1, Width::kPredicate));
  }
  std::vector<Value> out;
  for (const Operand& part : form.Parts(has_flag ? form[0].parts[0] : form[0], 4))
    out.push_back(form.Result(part, Type::kB32));
  form.Emit([=](Warp& warp) {
    ForEachTexture(warp, handle, [&](const Texture& texture, unsigned lane) {
      const Texel texel = read(texture, warp, lane);
      for (unsigned channel = 0; channel < 4; ++channel)
        warp.Set(out[channel], lane, texel[channel]);
    });
  });
}

void ReadTexture(Form& form) {
  enum : uint8_t { kBase, kLevel, kGradient };
  const unsigned mode = form.TakeAnyOf({"base", "level", "grad"}).value_or(kBase);
  const Site site(form, form[1]);
  if (!form.Take("v4") || ptx::BitsOf(form.TakeType()) != 32) form.Refuse();
  const bool is_whole = form.TakeType() != Type::kF32;
  // Offsets and depth comparisons would follow.
  if (form.size() != 2 + mode || (is_whole && (mode != kBase || site.is_cube))) form.Refuse();
  std::vector<Reg<float>> details;  // The level, or two gradients.
  for (size_t i = 2; i < form.size(); ++i) {
    const std::span<const Operand> parts = form.Parts(form[i]);
    if (mode == kGradient && (parts.size() < site.dimensions || site.is_cube)) form.Refuse();
    for (unsigned axis = 0; axis < (mode == kLevel ? 1 : site.dimensions); ++axis)
      details.push_back(form.In<float>(mode == kLevel ? form[i] : parts[axis]));
  }
  EmitTextureRead(form, site.handle, [=](const Texture& texture, const Warp& warp, unsigned lane) {
    if (is_whole)
      return Fetch(texture, site.dimensions, site.Position<int32_t>(warp, lane),
                   site.Layer(warp, lane));
    TexturePoint point = site.Point(warp, lane);
    if (mode == kLevel) point.level = warp[details[0]][lane];
    if (mode == kGradient) {
      std::array<float, 2> squares{};
      for (size_t i = 0; i < details.size(); ++i) {
        const auto size = static_cast<float>(texture.levels[0].size[i % site.dimensions]);
        squares[i / site.dimensions] += std::pow(warp[details[i]][lane] * size, 2.0F);
      }
      point.level = std::log2(std::max(squares[0], squares[1])) / 2;
    }
    return Sample(texture, point);
  });
}

void GatherTexels(Form& form) {
  const unsigned channel = form.TakeOneOf({"r", "g", "b", "a"});
  const Site site(form, form[1]);
  form.TakeType();
  if (!form.Take("v4") || !form.Take("f32") || form.size() != 2 || site.dimensions == 1)
    form.Refuse();
  EmitTextureRead(form, site.handle, [=](const Texture& texture, const Warp& warp, unsigned lane) {
    return Gather(texture, site.Point(warp, lane), channel);
  });
}

void QuerySize(Form& form) {
  const unsigned axis = form.TakeOneOf({"width", "height", "depth"});
  if (!form.Take("b32") || form[1].parts.size() != 1) form.Refuse();
  form.Emit([=, handle = form.Source(form[1].parts[0], Type::kB64),
             out = form.Result(form[0], Type::kB32)](Warp& warp) {
    ForEachTexture(warp, handle, [&](const Texture& texture, unsigned lane) {
      warp.Set(out, lane, texture.levels[0].size[axis]);
    });
  });
}

enum class OutOfRange : uint8_t { kTrap, kClamp, kZero };

// Null if the access is to be left out. On a surface, x counts bytes.
std::byte* LocateOnSurface(const Texture& surface, std::array<int64_t, 3> place, unsigned bytes,
                           OutOfRange policy, unsigned lane) {
  const Level& level = surface.levels[0];
  const int64_t width = int64_t{level.size[0]} * surface.TexelBytes();
  const std::array<int64_t, 3> last = {width / bytes * bytes - bytes, level.size[1] - 1,
                                       level.size[2] - 1};
  if (place[0] % bytes != 0)
    throw Fault(CUDA_ERROR_MISALIGNED_ADDRESS, "an access to a surface is not aligned", lane);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (place[axis] >= 0 && place[axis] <= last[axis]) continue;
    if (policy == OutOfRange::kTrap)
      throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS, "an access is outside its surface", lane);
    if (policy == OutOfRange::kZero || last[axis] < 0) return nullptr;
    place[axis] = std::clamp<int64_t>(place[axis], 0, last[axis]);
  }
  return level.At(place[0], place[1], place[2]);
}

void UseSurface(Form& form) {
  const bool stores = form.opcode() == "sust";
  if (!form.Take("b")) form.Refuse();
  TakeCacheHints(form);
  const Site site(form, form[stores ? 0 : 1]);
  const auto policy = static_cast<OutOfRange>(form.TakeOneOf({"trap", "clamp", "zero"}));
  const std::optional<unsigned> vector = form.TakeAnyOf({"v2", "v4"});
  const Type type = form.TakeType();
  const unsigned size = ptx::SizeOf(type);
  if (size > 8) form.Refuse();
  std::vector<Value> values;
  for (const Operand& part : form.Parts(form[stores ? 1 : 0], vector ? 2 << *vector : 1))
    values.push_back(stores ? form.Source(part, type) : form.Result(part, type));
  form.Emit([=](Warp& warp) {
    ForEachTexture(warp, site.handle, [&](const Texture& surface, unsigned lane) {
      const auto [x, y, z] = site.Position<int32_t>(warp, lane);
      std::byte* host = LocateOnSurface(surface, {x, y, int64_t{z} + site.Layer(warp, lane)},
                                        size * values.size(), policy, lane);
      for (size_t i = 0; i < values.size(); ++i) {
        uint64_t bits = stores ? warp.Get(values[i], lane) : 0;
        if (host != nullptr && stores) std::memcpy(host + i * size, &bits, size);
        if (host != nullptr && !stores) std::memcpy(&bits, host + i * size, size);
        if (!stores) warp.Set(values[i], lane, bits);
      }
    });
  });
}

constexpr Opcode kTextures[] = {{"tex", ReadTexture}, {"tld4", GatherTexels}, {"txq", QuerySize},
                                {"suq", QuerySize},   {"suld", UseSurface},   {"sust", UseSurface}};

}  // namespace

Family TextureFamily() { return kTextures; }

}  // namespace mycudart::cpu
