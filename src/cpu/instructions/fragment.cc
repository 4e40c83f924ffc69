#include "cpu/instructions/fragment.h"

namespace mycudart::cpu {

Fragment::Fragment(Form& form, const Operand& operand, bool is_written, Type type, Role role,
                   unsigned rows, unsigned columns)
    : type_(type),
      bits_(ptx::BitsOf(type)),
      per_register_(std::max(32 / bits_, 1U)),
      size_(size_t{rows} * columns) {
  const unsigned run = role == Role::kAccumulator ? 2 : per_register_;
  const auto [height, width] =
      role == Role::kB ? std::pair(columns, rows) : std::pair(rows, columns);
  if (bits_ > 64 || type == Type::kPred || ptx::IsPair(type) || width == 0 ||
      width % (4 * run) != 0 || size_ > kMostElements)
    form.Refuse();
  const Type whole = bits_ == 64 ? Type::kB64 : Type::kB32;
  for (const Operand& part : form.Parts(operand))
    registers_.push_back((is_written ? form.Result(part, whole) : form.Source(part, whole)).slot);
  const size_t per_lane = registers_.size() * per_register_;
  if (per_lane * kLanes < size_ || registers_.size() > 8)
    form.Fail("has the wrong number of registers");

  for (unsigned index = 0; index < per_lane; ++index) {
    const unsigned tile = index / run % (size_ / kLanes / run);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      unsigned row = tile % (height / 8) * 8 + lane / 4;
      unsigned column = (tile / (height / 8) * 4 + lane % 4) * run + index % run;
      if (role == Role::kB) std::swap(row, column);
      places_[0].push_back(column * rows + row);
      places_[1].push_back(row * columns + column);
    }
  }
}

}  // namespace mycudart::cpu
