// Matrices that are spread over a warp's registers: mma, wmma, ldmatrix, stmatrix and movmatrix.
#include <charconv>
#include <cmath>
#include <cstring>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

// From a modifier such as m16n8k16.
Shape TakeShape(Form& form) {
  std::string_view text = form.TakeStartingWith("m");
  Shape shape;
  for (unsigned* dimension : {&shape.m, &shape.n, &shape.k}) {
    if (text.empty()) break;
    text = {std::from_chars(text.begin() + 1, text.end(), *dimension).ptr, text.end()};
  }
  const auto fits = [](unsigned size) { return size == 8 || size == 16 || size == 32; };
  if (!fits(shape.m) || !fits(shape.n) || shape.k > 256) form.Refuse();
  return shape;
}

void EmitWholeWarp(Form& form) {
  form.Take("sync");
  form.Take("aligned");
  EmitWarpSync(form, form.emitter().Constant(kAllLanes, Width::k32));
  form.Emit([](Warp& warp) {
    if (warp.active() == kAllLanes) return;
    throw Fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a matrix instruction lacks some of its 32 lanes");
  });
}

// One matrix in registers. They all follow one rule. The matrix is cut into tiles of 8 rows, taken
// downwards first. In each, four lanes share a row, and each has a run of neighbouring elements. B
// is held with its columns as rows. Registers that are left over hold the first tiles again.
class Fragment {
 public:
  Fragment(Form& form, const Operand& operand, bool is_written, Type type, unsigned rows,
           unsigned columns, bool is_accumulator)
      : type_(type), bits_(ptx::BitsOf(type)), rows_(rows), columns_(columns) {
    if (bits_ > 64 || type == Type::kPred) form.Refuse();
    per_register_ = std::max(32 / bits_, 1U);
    run_ = is_accumulator ? 2 : per_register_;
    const Type whole = bits_ == 64 ? Type::kB64 : Type::kB32;
    for (const Operand& part : form.Parts(operand))
      registers_.push_back(is_written ? form.Result(part, whole) : form.Source(part, whole));
    if (columns == 0 || columns % (4 * run_) != 0) form.Refuse();
    if (registers_.size() * per_register_ * kLanes < size()) form.Fail("has too few registers");
  }

  Type type() const { return type_; }
  size_t size() const { return size_t{rows_} * columns_; }

  // These have the elements row by row.
  std::vector<uint64_t> Read(const Warp& warp) const {
    std::vector<uint64_t> elements(size());
    ForEachElement(size() / kLanes, [&](unsigned lane, unsigned index, size_t place) {
      const uint64_t bits = warp.Get(registers_[index / per_register_], lane);
      elements[place] =
          Extend(bits >> (index % per_register_ * bits_), bits_, ptx::IsSigned(type_));
    });
    return elements;
  }

  void Write(const Warp& warp, const std::vector<uint64_t>& elements) const {
    ForEachElement(registers_.size() * per_register_,
                   [&](unsigned lane, unsigned index, size_t place) {
                     const Value reg = registers_[index / per_register_];
                     const unsigned shift = index % per_register_ * bits_;
                     const uint64_t lower = shift != 0 ? warp.Get(reg, lane) : 0;
                     warp.Set(reg, lane, lower | Extend(elements[place], bits_, false) << shift);
                   });
  }

 private:
  void ForEachElement(size_t per_lane, auto visit) const {
    const size_t tiles = size() / kLanes / run_;
    for (unsigned index = 0; index < per_lane; ++index) {
      const size_t tile = index / run_ % tiles;
      const size_t corner = tile % (rows_ / 8) * 8 * columns_ + tile / (rows_ / 8) * 4 * run_;
      for (unsigned lane = 0; lane < kLanes; ++lane)
        visit(lane, index, corner + lane / 4 * columns_ + lane % 4 * run_ + index % run_);
    }
  }

  Type type_;
  unsigned bits_, rows_, columns_;
  unsigned per_register_ = 1, run_ = 1;
  std::vector<Value> registers_;
};

// D = A B + C. The ISA leaves the order and the rounding of the sum open, but for f64.
struct MatrixProduct {
  void operator()(Warp& warp) const {
    std::vector<uint64_t> sums = c.Read(warp);
    if (ptx::IsFloat(d.type())) {
      MultiplyFloats(Decoded(a, warp), Decoded(b, warp), sums);
    } else {
      MultiplyIntegers(a.Read(warp), b.Read(warp), sums);
    }
    d.Write(warp, sums);
  }

  static std::vector<double> Decoded(const Fragment& fragment, const Warp& warp) {
    std::vector<double> values;
    values.reserve(fragment.size());
    for (const uint64_t bits : fragment.Read(warp)) values.push_back(Decode(bits, fragment.type()));
    return values;
  }

  void MultiplyFloats(const std::vector<double>& x, const std::vector<double>& y,
                      std::vector<uint64_t>& sums) const {
    for (size_t i = 0; i < sums.size(); ++i) {
      const double *row = &x[i / shape.n * shape.k], *column = &y[i % shape.n * shape.k];
      double sum = Decode(sums[i], c.type());
      for (unsigned k = 0; k < shape.k; ++k)
        sum = d.type() == Type::kF64 ? std::fma(row[k], column[k], sum) : sum + row[k] * column[k];
      sums[i] = Encode(sum, d.type(), Rounding::kNearestEven, stays_finite);
    }
  }

  void MultiplyIntegers(const std::vector<uint64_t>& x, const std::vector<uint64_t>& y,
                        std::vector<uint64_t>& sums) const {
    for (size_t i = 0; i < sums.size(); ++i) {
      const uint64_t *row = &x[i / shape.n * shape.k], *column = &y[i % shape.n * shape.k];
      for (unsigned k = 0; k < shape.k; ++k)
        sums[i] += counts_differences ? row[k] ^ column[k] : row[k] * column[k];
      if (stays_finite) sums[i] = Clamp(static_cast<int64_t>(sums[i]), Type::kS32);
    }
  }

  Shape shape;
  Fragment d, a, b, c;
  bool stays_finite, counts_differences;
};

void MultiplyMatrices(Form& form) {
  if (!form.TakeStartingWith("sp").empty()) form.Refuse("sparse matrix instructions");
  const Shape shape = TakeShape(form);
  EmitWholeWarp(form);
  // In wmma, the layouts were those in memory, and the loads have undone them.
  const bool has_a_by_rows = form.TakeOneOf({"row", "col"}) == 0;
  const bool is_usual = form.TakeOneOf({"row", "col"}) == 1 && has_a_by_rows;
  const Rounding rounding = TakeRounding(form).value_or(Rounding::kNearestEven);
  const bool stays_finite = form.Take("satfinite");
  const bool counts_differences = form.TakeAnyOf({"and", "xor"}) == 1U;
  form.Take("popc");
  const Type d = form.TakeType();
  Type a = form.TakeType();
  Type b = Type::kF16;
  Type c = a;
  if (form.opcode() == "wmma" && (d == Type::kF16 || d == Type::kF32) &&
      (a == Type::kF16 || a == Type::kF32)) {
    a = Type::kF16;  // It names only the accumulators' types.
  } else {
    b = form.TakeType();
    c = form.TakeType();
  }
  if ((form.opcode() == "mma" && !is_usual) || ptx::IsFloat(a) != ptx::IsFloat(d)) form.Refuse();
  form.ExpectOperands(4);
  MatrixProduct product{shape,
                        {form, form[0], true, d, shape.m, shape.n, true},
                        {form, form[1], false, a, shape.m, shape.k, false},
                        {form, form[2], false, b, shape.n, shape.k, false},
                        {form, form[3], false, c, shape.m, shape.n, true},
                        stays_finite,
                        counts_differences};
  WithHostRounding(form, rounding, [&] { form.Emit(std::move(product)); });
}

// wmma.load and wmma.store.
void MoveFragment(Form& form, bool stores) {
  enum : uint8_t { kA, kB, kC };
  const unsigned matrix = std::min<unsigned>(form.TakeOneOf({"a", "b", "c", "d"}), kC);
  const Shape shape = TakeShape(form);
  EmitWholeWarp(form);
  const unsigned rows = matrix == kB ? shape.n : shape.m;
  const unsigned columns = matrix == kC ? shape.n : shape.k;
  const bool is_by_rows = (form.TakeOneOf({"row", "col"}) == 0) != (matrix == kB);
  const Space space = form.TakeSpace();
  const Type type = form.TakeType();
  const Fragment fragment(form, form[stores ? 1 : 0], !stores, type, rows, columns, matrix == kC);
  const AddressOperand address = form.Address(form[stores ? 0 : 1], space);
  const Value stride = form.size() > 2
                           ? form.Source(form[2], Type::kU32)
                           : form.emitter().Constant(is_by_rows ? columns : rows, Width::k32);
  const Access access = form.AccessOf(space, ptx::SizeOf(type), stores);
  form.Emit([=, bits = ptx::BitsOf(type)](Warp& warp) {
    std::vector<uint64_t> elements =
        stores ? fragment.Read(warp) : std::vector<uint64_t>(fragment.size());
    const uint64_t start = address.Get(warp, 0), step = warp.Get(stride, 0);
    const Range range = FindRange(warp, access, start);
    for (size_t i = 0; i < elements.size(); ++i) {
      const uint64_t row = i / columns, column = i % columns;
      const uint64_t bit = (is_by_rows ? row * step + column : column * step + row) * bits;
      std::byte* host = Locate(warp, access, start + bit / 8, 0, range);
      if (stores) {
        std::memcpy(host, &elements[i], access.bytes);
      } else {
        std::memcpy(&elements[i], host, access.bytes);
        elements[i] >>= bit % 8;
      }
    }
    if (!stores) fragment.Write(warp, elements);
  });
}

void WarpMatrix(Form& form) {
  const unsigned action = form.TakeOneOf({"load", "store", "mma"});
  if (action == 2) return MultiplyMatrices(form);
  MoveFragment(form, action == 1);
}

// The place in an 8 x 8 matrix of 16-bit elements that a lane's low or high half holds.
std::pair<unsigned, unsigned> PlaceOf(unsigned lane, unsigned half, bool is_transposed) {
  const unsigned row = lane / 4, column = lane % 4 * 2 + half;
  return is_transposed ? std::pair(column, row) : std::pair(row, column);
}

// ldmatrix and stmatrix. Each lane gives the address of one row.
void MoveSmallMatrices(Form& form) {
  const bool stores = form.opcode() == "stmatrix";
  if (!form.Take("m8n8") || !form.Take("b16")) form.Refuse();
  EmitWholeWarp(form);
  const unsigned count = 1 << form.TakeOneOf({"x1", "x2", "x4"});
  const bool is_transposed = form.Take("trans");
  const Space space = form.TakeSpace();
  const AddressOperand address = form.Address(form[stores ? 0 : 1], space);
  std::vector<Reg<uint32_t>> registers;
  for (const Operand& part : form.Parts(form[stores ? 1 : 0], count))
    registers.push_back(stores ? form.In<uint32_t>(part) : form.Out<uint32_t>(part));
  form.Emit([=, access = form.AccessOf(space, 16, stores)](Warp& warp) {
    std::array<uint16_t*, kLanes> rows{};
    for (unsigned lane = 0; lane < 8 * count; ++lane)
      rows[lane] = reinterpret_cast<uint16_t*>(Locate(warp, access, address.Get(warp, lane), lane));
    for (unsigned matrix = 0; matrix < count; ++matrix) {
      auto* const halves = reinterpret_cast<uint16_t*>(warp.Data(registers[matrix]));
      for (unsigned i = 0; i < 2 * kLanes; ++i) {
        const auto [row, column] = PlaceOf(i / 2, i % 2, is_transposed);
        uint16_t& element = rows[8 * matrix + row][column];
        stores ? element = halves[i] : halves[i] = element;
      }
    }
  });
}

void Transpose(Form& form) {
  if (!form.Take("m8n8") || !form.Take("trans") || !form.Take("b16")) form.Refuse();
  EmitWholeWarp(form);
  form.Emit([in = form.In<uint32_t>(form[1]), out = form.Out<uint32_t>(form[0])](Warp& warp) {
    const auto* const halves = reinterpret_cast<const uint16_t*>(warp.Data(in));
    warp.SetAll(out, [&](unsigned lane) {
      const auto [row, column] = PlaceOf(lane, 0, true);
      return halves[8 * row + column] | uint32_t{halves[8 * (row + 1) + column]} << 16;
    });
  });
}

constexpr Opcode kMatrices[] = {{"mma", MultiplyMatrices},
                                {"wmma", WarpMatrix},
                                {"ldmatrix", MoveSmallMatrices},
                                {"stmatrix", MoveSmallMatrices},
                                {"movmatrix", Transpose}};

}  // namespace

Family MatrixFamily() { return kMatrices; }

}  // namespace mycudart::cpu
