// Arithmetic on f16 and bf16, and on pairs of them. It is done in double, and rounded once.
#include <algorithm>
#include <cmath>

#include "cpu/instructions/arithmetic.h"

namespace mycudart::cpu {
namespace {

struct HalfOperation {
  std::string_view opcode;
  unsigned sources;
  double (*compute)(double a, double b, double c);
};

// The product of two such values is exact.
constexpr HalfOperation kHalfOperations[] = {
    {"add", 2, [](double a, double b, double) { return AddToOdd(a, b); }},
    {"sub", 2, [](double a, double b, double) { return AddToOdd(a, -b); }},
    {"mul", 2, [](double a, double b, double) { return a * b; }},
    {"fma", 3, [](double a, double b, double c) { return AddToOdd(a * b, c); }},
    {"neg", 1, [](double a, double, double) { return -a; }},
    {"abs", 1, [](double a, double, double) { return std::abs(a); }},
    {"min", 2, [](double a, double b, double) { return Least(a, b); }},
    {"max", 2, [](double a, double b, double) { return Greatest(a, b); }},
    {"ex2", 1, [](double a, double, double) { return std::exp2(a); }},
    {"tanh", 1, [](double a, double, double) { return std::tanh(a); }},
};

}  // namespace

void TranslateHalf(Form& form, Type type) {
  const Type element = ptx::ElementOf(type);
  const auto* operation = std::ranges::find(kHalfOperations, form.opcode(), &HalfOperation::opcode);
  if (operation == std::end(kHalfOperations) || ptx::BitsOf(element) != 16) form.Refuse();
  form.TakeAnyOf({"rn", "approx"});
  const bool flushes = form.Take("ftz");
  const bool saturates = form.Take("sat");
  const bool rectifies = form.Take("relu");
  const bool keeps_nan = form.Take("NaN");
  const bool mixes_signs = form.Take("xorsign") && form.Take("abs");
  ComputeElements(form, type, operation->sources, [=](const Arguments& x) {
    const auto read = [&](uint64_t bits) {
      const double value = Decode(mixes_signs ? bits & 0x7FFF : bits, element);
      return flushes ? FlushToZero(value, element) : value;
    };
    const double a = read(x[0]), b = read(x[1]);
    double result = operation->compute(a, b, read(x[2]));
    if (keeps_nan && std::isunordered(a, b)) result = NAN;
    if (mixes_signs && ((x[0] ^ x[1]) & 0x8000) != 0) result = -result;
    if (saturates) result = Saturate(result);
    if (rectifies && result <= 0) result = 0;
    return flushes ? EncodeFlushed(result, element) : Encode(result, element);
  });
}

}  // namespace mycudart::cpu
