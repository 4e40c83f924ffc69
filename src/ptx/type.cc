#include "ptx/type.h"

#include <iterator>

namespace mycudart::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  unsigned bits;
};

// In the order of Type.
constexpr TypeInfo kTypes[] = {
    {"pred", 1},   {"b1", 1},      {"b8", 8},     {"b16", 16}, {"b32", 32},    {"b64", 64},
    {"b128", 128}, {"u2", 2},      {"u4", 4},     {"u8", 8},   {"u16", 16},    {"u32", 32},
    {"u64", 64},   {"u16x2", 32},  {"s2", 2},     {"s4", 4},   {"s8", 8},      {"s16", 16},
    {"s32", 32},   {"s64", 64},    {"s16x2", 32}, {"e4m3", 8}, {"e5m2", 8},    {"f16", 16},
    {"bf16", 16},  {"tf32", 32},   {"f32", 32},   {"f64", 64}, {"e4m3x2", 16}, {"e5m2x2", 16},
    {"f16x2", 32}, {"bf16x2", 32}, {"f32x2", 64}};
static_assert(std::size(kTypes) == static_cast<size_t>(Type::kF32x2) + 1);

}  // namespace

std::optional<Type> ParseType(std::string_view name) {
  for (const TypeInfo& type : kTypes) {
    if (type.name == name) return static_cast<Type>(&type - kTypes);
  }
  return std::nullopt;
}

unsigned BitsOf(Type type) { return kTypes[static_cast<size_t>(type)].bits; }

Type ElementOf(Type type) {
  using enum Type;
  switch (type) {
    case kU16x2:
      return kU16;
    case kS16x2:
      return kS16;
    case kE4m3x2:
      return kE4m3;
    case kE5m2x2:
      return kE5m2;
    case kF16x2:
      return kF16;
    case kBf16x2:
      return kBf16;
    case kF32x2:
      return kF32;
    default:
      return type;
  }
}

std::optional<Space> ParseSpace(std::string_view name) {
  if (name == "global") return Space::kGlobal;
  if (name == "const") return Space::kConst;
  // Without clusters, a block is its own cluster.
  if (name == "shared" || name == "shared::cta" || name == "shared::cluster") return Space::kShared;
  if (name == "local") return Space::kLocal;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::kParam;
  return std::nullopt;
}

}  // namespace mycudart::ptx
