// Arithmetic on f32 and f64. A rounding mode, .ftz and .sat are ops of their own, before and after
// the host's arithmetic. An approximate instruction gives the host's value, which is within its
// bounds.
#include <cmath>
#include <limits>

#include "cpu/instructions/arithmetic.h"

namespace mycudart::cpu {
namespace {

template <typename T>
class RealForm {
 public:
  explicit RealForm(Form& form)
      : form_(form),
        rounding_(TakeRounding(form).value_or(Rounding::kNearestEven)),
        flushes_(form.Take("ftz")),
        saturates_(form.Take("sat")) {}

  void Translate() {
    const std::string_view opcode = form_.opcode();
    if (opcode == "add") return Apply<2>([](T a, T b) { return a + b; });
    if (opcode == "sub") return Apply<2>([](T a, T b) { return a - b; });
    if (opcode == "mul") return ApplyScaling<2>([](T a, T b) { return a * b; });
    if (opcode == "fma" || opcode == "mad")
      return ApplyScaling<3>([](T a, T b, T c) { return std::fma(a, b, c); });
    if (opcode == "neg") return Apply<1>([](T a) { return -a; });
    if (opcode == "abs") return Apply<1>([](T a) { return std::abs(a); });
    if (opcode == "min" || opcode == "max") return MinOrMax();
    if (opcode == "copysign") return form_.Compute([](T a, T b) { return std::copysign(b, a); });
    if (opcode == "testp") return Test();

    const bool is_approximate = form_.Take("approx");
    if (opcode == "div") return Divide(is_approximate);
    if (opcode == "sqrt") return Apply<1>([](T a) { return std::sqrt(a); });
    if (sizeof(T) == 8 && flushes_) return ApproximateFromHighWord();
    if (opcode == "rcp") return Apply<1>([](T a) { return 1 / a; });
    if (opcode == "rsqrt") return Apply<1>([](T a) { return 1 / std::sqrt(a); });
    // clang-format off
    float (*const function)(float) =
        opcode == "sin" ? sinf : opcode == "cos" ? cosf : opcode == "lg2" ? log2f :
        opcode == "ex2" ? exp2f : opcode == "tanh" ? tanhf : nullptr;
    // clang-format on
    if (function == nullptr || sizeof(T) == 8) form_.Refuse();
    Apply<1>([=](T a) -> T { return function(static_cast<float>(a)); });
  }

 private:
  static T Flushed(T a) {
    return std::abs(a) < std::numeric_limits<T>::min() ? std::copysign(T{0}, a) : a;
  }
  void EmitFlush(Reg<T> out, Reg<T> in) {
    form_.EmitMap(out, [](T a) { return Flushed(a); }, in);
  }

  Reg<T> Source(size_t index) {
    const Reg<T> source = form_.In<T>(form_[index]);
    if (!flushes_) return source;
    const Reg<T> flushed = form_.Temporary<T>();
    EmitFlush(flushed, source);
    return flushed;
  }

  template <size_t kSources>
  void Apply(auto function) {
    form_.ExpectOperands(1 + kSources);
    std::array<Reg<T>, kSources> sources;
    for (size_t i = 0; i < kSources; ++i) sources[i] = Source(1 + i);
    const Reg<T> out = form_.Out<T>(form_[0]);
    const auto compute = [=](auto... x) { return Canonical(function(x...)); };
    WithHostRounding(form_, rounding_, [&] {
      std::apply([&](auto... in) { form_.EmitMap(out, compute, in...); }, sources);
    });
    if (flushes_) EmitFlush(out, out);
    if (saturates_) form_.EmitMap(out, [](T a) { return Saturate(a); }, out);
  }

  // For a result that doubles if the first operand and any addend do. With .ftz, it is zero if only
  // the coarser steps below the least normal number have rounded it up to that. See EncodeFlushed.
  template <size_t kSources>
  void ApplyScaling(auto function) {
    if (!flushes_) return Apply<kSources>(function);
    Apply<kSources>([=](T a, T b, auto... addend) {
      constexpr T kLeast = std::numeric_limits<T>::min();
      const T result = function(a, b, addend...);
      const T doubled = function(2 * a, b, 2 * addend...);
      return std::abs(result) == kLeast && std::abs(doubled) < 2 * kLeast ? result * 0 : result;
    });
  }

  void Divide(bool is_approximate) {
    form_.Take("full");
    if (!is_approximate) return ApplyScaling<2>([](T a, T b) { return a / b; });
    // It multiplies by the reciprocal, which is zero where that would be subnormal.
    Apply<2>(
        [](T a, T b) { return std::abs(b) > T{0x1p126} ? a * std::copysign(T{0}, b) : a / b; });
  }

  // rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64.
  void ApproximateFromHighWord() {
    const bool takes_root = form_.opcode() == "rsqrt";
    if (!takes_root && form_.opcode() != "rcp") form_.Refuse();
    form_.ComputeEach(Type::kF64, {Type::kF64}, [=](const Arguments& x) {
      constexpr uint64_t kHighWord = ~uint64_t{UINT32_MAX};
      const double a = FlushToZero(Decode(x[0] & kHighWord, Type::kF64), Type::kF64);
      const double result = FlushToZero(1 / (takes_root ? std::sqrt(a) : a), Type::kF64);
      return (std::isnan(result) ? INT64_MAX : Encode(result, Type::kF64)) & kHighWord;
    });
  }

  void MinOrMax() {
    const bool keeps_nan = form_.Take("NaN");
    const bool mixes_signs = form_.Take("xorsign") && form_.Take("abs");
    const bool is_max = form_.opcode() == "max";
    if (!keeps_nan && !mixes_signs) {
      return Apply<2>([is_max](T a, T b) {
        using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
        const Bits x = std::bit_cast<Bits>(a), y = std::bit_cast<Bits>(b);
        const T of_equals = std::bit_cast<T>(is_max ? x & y : x | y);  // It matters for zeros.
        const bool takes_b = std::isnan(a) | (is_max ? b > a : b < a);
        return takes_b ? b : a == b ? of_equals : a;
      });
    }
    Apply<2>([=](T a, T b) {
      if (keeps_nan && std::isunordered(a, b)) return a + b;
      const T sign = std::signbit(a) != std::signbit(b) ? -1 : 1;
      if (mixes_signs) a = std::abs(a), b = std::abs(b);
      const auto chosen = static_cast<T>(is_max ? Greatest(a, b) : Least(a, b));
      return mixes_signs ? sign * chosen : chosen;
    });
  }

  void Test() {
    const unsigned test =
        form_.TakeOneOf({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    form_.Compute([=](T a) {
      const int kind = std::fpclassify(a);
      const bool answers[] = {std::isfinite(a),
                              kind == FP_INFINITE,
                              kind != FP_NAN,
                              kind == FP_NAN,
                              kind == FP_NORMAL || kind == FP_ZERO,
                              kind == FP_SUBNORMAL};
      return answers[test];
    });
  }

  Form& form_;
  Rounding rounding_;
  bool flushes_;
  bool saturates_;
};

}  // namespace

void TranslateReal(Form& form, Type type) {
  WithReal(form, type, [&]<typename T>() { RealForm<T>(form).Translate(); });
}

}  // namespace mycudart::cpu
