// One matrix in a warp's registers.
#pragma once
#include "cpu/instructions/families.h"

namespace mycudart::cpu {

// All fragments follow one rule. The matrix is cut into tiles of 8 rows, taken downwards first. In
// each, four lanes share a row, and each has a run of neighbouring elements. B is held with its
// columns as rows. Registers that are left over hold the first tiles again.
class Fragment {
 public:
  static constexpr size_t kMostElements = 4096;
  template <typename T>
  using Elements = std::array<T, kMostElements>;

  enum class Role : uint8_t { kA, kB, kAccumulator };
  // `rows` and `columns` are the matrix's own.
  Fragment(Form& form, const Operand& operand, bool is_written, Type type, Role role, unsigned rows,
           unsigned columns);

  Type type() const { return type_; }
  size_t size() const { return size_; }

  // These have the elements' bits row by row, or else column by column.
  template <typename Bits>
  void Read(const Warp& warp, Bits* elements, bool is_by_rows = true) const {
    const uint16_t* places = places_[is_by_rows].data();
    for (unsigned index = 0; index < size_ / kLanes; ++index, places += kLanes) {
      const View<Bits> lanes = warp[Reg<Bits>{registers_[index / per_register_]}];
      const unsigned shift = index % per_register_ * bits_;
      const Bits mask = Extend(UINT64_MAX, bits_, false);
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kLanes; ++lane)
        elements[places[lane]] = lanes[lane] >> shift & mask;
    }
  }
  template <typename Bits>
  void Write(const Warp& warp, const Bits* elements, bool is_by_rows = true) const {
    const uint16_t* places = places_[is_by_rows].data();
    for (unsigned index = 0; index < registers_.size() * per_register_; ++index, places += kLanes) {
      Bits* const lanes = warp.Result(Reg<Bits>{registers_[index / per_register_]});
      const unsigned shift = index % per_register_ * bits_;
      const Bits mask = Extend(UINT64_MAX, bits_, false), kept = shift != 0 ? ~Bits{0} : 0;
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kLanes; ++lane)
        lanes[lane] = (lanes[lane] & kept) | (elements[places[lane]] & mask) << shift;
    }
  }

 private:
  Type type_;
  unsigned bits_, per_register_;
  size_t size_;
  std::vector<Slot> registers_;
  // Where the first element of each lane is in the matrix, then the second, and so on.
  std::array<std::vector<uint16_t>, 2> places_;
};

}  // namespace mycudart::cpu
