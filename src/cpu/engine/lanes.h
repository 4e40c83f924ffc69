// A warp's registers. Each holds one value for each of 32 lanes, side by side, so that a loop over
// the lanes becomes a few vector instructions.
#pragma once
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace mycudart::cpu {

inline constexpr unsigned kLanes = 32;

// Before a loop in which no lane reads what another writes, although the registers may be the same.
#ifdef __clang__
#define MYCUDART_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define MYCUDART_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

// One bit for each lane. A predicate register is one of these.
using Mask = uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

// A table vectorises on every CPU, where a shift by the lane does not.
inline constexpr std::array<Mask, kLanes> kLaneBit = [] {
  std::array<Mask, kLanes> bits{};
  for (unsigned lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

inline unsigned FirstLane(Mask lanes) { return std::countr_zero(lanes); }

// For `for (const unsigned lane : LanesIn(mask))`.
class LanesIn {
 public:
  explicit LanesIn(Mask lanes) : rest_(lanes) {}
  LanesIn begin() const { return *this; }
  LanesIn end() const { return LanesIn(0); }
  unsigned operator*() const { return FirstLane(rest_); }
  void operator++() { rest_ &= rest_ - 1; }
  bool operator==(const LanesIn&) const = default;

 private:
  Mask rest_;
};

template <typename T>
struct alignas(64) Lanes : std::array<T, kLanes> {};

// Values of 8 and 16 bits take 32. What is read is cut to size, and what is written is extended.
template <typename T>
using Stored = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;

enum class Width : uint8_t { kPredicate, k32, k64 };

template <typename T>
inline constexpr Width kWidthOf = std::is_same_v<T, bool> ? Width::kPredicate
                                  : sizeof(T) == 8        ? Width::k64
                                                          : Width::k32;

// Where a register is: in the frame of a call, or among the function's constants.
struct Slot {
  uint32_t is_constant : 1;
  uint32_t offset : 31;
};

// A register whose type is known when the handler is compiled.
template <typename T>
struct Reg {
  Slot slot;
};

// A register of any width, for the instructions that go lane by lane.
struct Value {
  Slot slot;
  Width width;
};

// Reads a register.
template <typename T>
struct View {
  T operator[](unsigned lane) const { return static_cast<T>(lanes[lane]); }
  const Stored<T>* lanes;
};
template <>
struct View<bool> {
  bool operator[](unsigned lane) const { return (lanes & kLaneBit[lane]) != 0; }
  Mask lanes;
};

// The low `bits` of `value`, extended with its sign or with zeros.
inline uint64_t Extend(uint64_t value, unsigned bits, bool is_signed) {
  const unsigned spare = 64 - bits;
  return is_signed ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

}  // namespace mycudart::cpu
