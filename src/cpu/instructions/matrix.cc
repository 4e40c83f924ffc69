// Matrices that are spread over a warp's registers: mma, wmma, ldmatrix, stmatrix and movmatrix.
#include <charconv>
#include <cmath>
#include <cstring>

#include "cpu/instructions/families.h"
#include "cpu/instructions/fragment.h"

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

using Role = Fragment::Role;

// D = A B + C, in numbers of type T. The ISA leaves the order and the rounding of the sum open, but
// for f64. A float holds each product of the narrower types exactly.
template <typename T>
struct MatrixProduct {
  using Bits = std::conditional_t<std::is_same_v<T, double>, uint64_t, uint32_t>;

  void operator()(Warp& warp) const {
    Fragment::Elements<T> x, y, sums;
    Decoded(a, warp, x);
    Decoded(b, warp, y);
    Decoded(c, warp, sums);
    // Eight columns at a time make a vector.
    for (size_t first = 0; first < d.size(); first += 8) {
      const T *row = &x[first / shape.n * shape.k], *columns = &y[first % shape.n];
      std::array<T, 8> eight;
      std::memcpy(eight.data(), &sums[first], sizeof eight);
      for (size_t k = 0; k < shape.k; ++k, columns += shape.n) {
#pragma GCC unroll 1
        for (size_t i = 0; i < 8; ++i) eight[i] = MultiplyAdd(row[k], columns[i], eight[i]);
      }
      std::memcpy(&sums[first], eight.data(), sizeof eight);
    }
    Fragment::Elements<Bits> results;
    const bool is_native = !stays_finite && d.type() != Type::kF16;
    for (size_t i = 0; i < d.size(); ++i) {
      if constexpr (std::is_integral_v<T>) {
        results[i] = is_native ? sums[i] : Clamp(sums[i], Type::kS32);
      } else {
        results[i] = is_native ? std::bit_cast<Bits>(Canonical(sums[i]))
                               : Encode(sums[i], d.type(), Rounding::kNearestEven, stays_finite);
      }
    }
    d.Write(warp, results.data());
  }

  T MultiplyAdd(T x, T y, T sum) const {
    if constexpr (std::is_same_v<T, double>) return std::fma(x, y, sum);
    if constexpr (std::is_integral_v<T>)
      return sum + (counts_differences ? x ^ y : int32_t(x) * int32_t(y));
    return sum + x * y;
  }

  static void Decoded(const Fragment& fragment, const Warp& warp, Fragment::Elements<T>& values) {
    Fragment::Elements<Bits> bits;
    fragment.Read(warp, bits.data());
    const auto each = [&](auto decode) {
      std::transform(bits.data(), bits.data() + fragment.size(), values.data(), decode);
    };
    const Type type = fragment.type();
    const unsigned spare = 8 * sizeof(Bits) - ptx::BitsOf(type);
    if constexpr (std::is_integral_v<T>) {
      each([=, is_signed = ptx::IsSigned(type)](Bits x) -> T {
        return is_signed ? int32_t(x << spare) >> spare : T{x};
      });
    } else if (type == Type::kF16) {
      each([](Bits x) { return HalfToFloat(x); });
    } else if (ptx::BitsOf(type) == 8) {
      each([=](Bits x) { return static_cast<T>(Decode(x, type)); });
    } else {
      each([=, kept = ~Bits{type == Type::kTf32 ? 0x1FFFU : 0}](Bits x) {
        return std::bit_cast<T>(x << spare & kept);
      });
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
  if (form.opcode() == "mma" && !is_usual) form.Refuse();
  form.ExpectOperands(4);
  for (const Type type : {a, b, c}) {
    if ((ptx::BitsOf(type) == 64) != (d == Type::kF64) || ptx::IsFloat(type) != ptx::IsFloat(d))
      form.Refuse();
  }
  const auto emit = [&]<typename T>(T) {
    MatrixProduct<T> product{shape,
                             {form, form[0], true, d, Role::kAccumulator, shape.m, shape.n},
                             {form, form[1], false, a, Role::kA, shape.m, shape.k},
                             {form, form[2], false, b, Role::kB, shape.k, shape.n},
                             {form, form[3], false, c, Role::kAccumulator, shape.m, shape.n},
                             stays_finite,
                             counts_differences};
    WithHostRounding(form, rounding, [&] { form.emitter().EmitVectorised(std::move(product)); });
  };
  if (d == Type::kF64) return emit(double{});
  if (d == Type::kS32) return emit(int64_t{});
  if (d != Type::kF32 && d != Type::kF16) form.Refuse();
  emit(float{});
}

// wmma.load and wmma.store. In memory, the matrix is in lines, which are its rows or its columns.
// Each element, or each byte of smaller ones, is a T.
template <typename T>
struct FragmentTransfer {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  void operator()(Warp& warp) const {
    Fragment::Elements<Bits> elements;
    if (access.writes) fragment.Read(warp, elements.data(), is_by_rows);
    const unsigned bits = ptx::BitsOf(fragment.type());
    const uint64_t step = warp.Get(stride, 0) * bits / 8;
    uint64_t start = address.Get(warp, 0);
    const Range range = FindRange(warp, access, start);
    for (Bits* line = elements.data(); line < elements.data() + fragment.size();
         line += length, start += step) {
      T* const host = FindLine(warp, range, start, length * bits / 8 / sizeof(T));
      Touch(warp, 0, access, start, length * bits / 8);
      if (access.writes) {
        std::copy_n(line, length, host);
      } else if (bits >= 8) {
        std::copy_n(host, length, line);
      } else {
        for (unsigned i = 0; i < length; ++i) line[i] = host[i * bits / 8] >> (i * bits % 8);
      }
    }
    if (!access.writes) fragment.Write(warp, elements.data(), is_by_rows);
  }

  T* FindLine(Warp& warp, const Range& range, uint64_t start, unsigned count) const {
    std::byte* host = range.Find(start, access, 0, count);
    if (host != nullptr) return reinterpret_cast<T*>(host);
    host = Locate(warp, access, start, 0);
    for (unsigned i = 1; i < count; ++i) {
      if (Locate(warp, access, start + i * sizeof(T), 0) != host + i * sizeof(T))
        throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a line of a matrix lies in two allocations");
    }
    return reinterpret_cast<T*>(host);
  }

  Fragment fragment;
  AddressOperand address;
  Value stride;
  Access access;
  unsigned length;
  bool is_by_rows;
};

void MoveFragment(Form& form, bool stores) {
  const auto role = static_cast<Role>(std::min(form.TakeOneOf({"a", "b", "c", "d"}), 2U));
  const Shape shape = TakeShape(form);
  EmitWholeWarp(form);
  const unsigned rows = role == Role::kB ? shape.k : shape.m;
  const unsigned columns = role == Role::kA ? shape.k : shape.n;
  const bool is_by_rows = form.TakeOneOf({"row", "col"}) == 0;
  const unsigned length = is_by_rows ? columns : rows;
  const Space space = form.TakeSpace();
  const Type type = form.TakeType();
  if (stores && ptx::BitsOf(type) < 8) form.Refuse();
  const auto emit = [&]<typename T>(T) {
    form.emitter().EmitVectorised(
        FragmentTransfer<T>{{form, form[stores ? 1 : 0], !stores, type, role, rows, columns},
                            form.Address(form[stores ? 0 : 1], space),
                            form.size() > 2 ? form.Source(form[2], Type::kU32)
                                            : form.emitter().Constant(length, Width::k32),
                            form.AccessOf(space, sizeof(T), stores),
                            length,
                            is_by_rows});
  };
  if (ptx::SizeOf(type) == 1) return emit(uint8_t{});
  WithBits(form, type, [&]<typename T>() { emit(T{}); });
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
    for (unsigned lane = 0; lane < 8 * count; ++lane) {
      rows[lane] = reinterpret_cast<uint16_t*>(Locate(warp, access, address.Get(warp, lane), lane));
      Touch(warp, lane, access, address.Get(warp, lane), access.bytes);
    }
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
    std::array<uint16_t, size_t{2} * kLanes> halves;
    std::memcpy(halves.data(), warp.Data(in), sizeof halves);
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
