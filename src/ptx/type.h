// The types and state spaces of PTX.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace mycudart::ptx {

// clang-format off
enum class Type : uint8_t {
  kPred,
  kB1, kB8, kB16, kB32, kB64, kB128,
  kU2, kU4, kU8, kU16, kU32, kU64, kU16x2,
  kS2, kS4, kS8, kS16, kS32, kS64, kS16x2,
  kE4m3, kE5m2, kF16, kBf16, kTf32, kF32, kF64, kE4m3x2, kE5m2x2, kF16x2, kBf16x2, kF32x2,
};
// clang-format on

// From a name without its dot, such as "u32".
std::optional<Type> ParseType(std::string_view name);

unsigned BitsOf(Type type);
inline unsigned SizeOf(Type type) { return (BitsOf(type) + 7) / 8; }

inline bool IsUntyped(Type type) { return type >= Type::kB1 && type <= Type::kB128; }
inline bool IsSigned(Type type) { return type >= Type::kS2 && type <= Type::kS16x2; }
inline bool IsFloat(Type type) { return type >= Type::kE4m3; }

// The type of each half of a pair, such as f16 for f16x2. Any other type is returned as it is.
Type ElementOf(Type type);
inline bool IsPair(Type type) { return ElementOf(type) != type; }

enum class Space : uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam };

std::optional<Space> ParseSpace(std::string_view name);

}  // namespace mycudart::ptx
