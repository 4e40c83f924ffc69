#include "cpu/instructions/families.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace mycudart::cpu {

void ComputeElements(Form& form, Type type, unsigned sources, Form::Scalar function) {
  if (ptx::IsPair(type)) {
    const Type element = ptx::ElementOf(type);
    function = [one = std::move(function), bits = ptx::BitsOf(element),
                is_signed = ptx::IsSigned(element)](const Arguments& pairs) {
      uint64_t result = 0;
      for (const unsigned shift : {0U, bits}) {
        Arguments halves;
        for (size_t i = 0; i < halves.size(); ++i)
          halves[i] = Extend(pairs[i] >> shift, bits, is_signed);
        result |= Extend(one(halves), bits, false) << shift;
      }
      return result;
    };
  }
  if (sources == 1) return form.ComputeEach(type, {type}, std::move(function));
  if (sources == 2) return form.ComputeEach(type, {type, type}, std::move(function));
  form.ComputeEach(type, {type, type, type}, std::move(function));
}

std::optional<Rounding> TakeRounding(Form& form) {
  const std::optional<unsigned> choice = form.TakeAnyOf({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

void WithHostRounding(Form& form, Rounding rounding, absl::FunctionRef<void()> emit) {
  if (rounding == Rounding::kNearestEven) return emit();
  const auto set = [&](int mode) { form.Emit([=](Warp&) { std::fesetround(mode); }); };
  set(rounding == Rounding::kTowardZero ? FE_TOWARDZERO
      : rounding == Rounding::kDown     ? FE_DOWNWARD
                                        : FE_UPWARD);
  emit();
  set(FE_TONEAREST);
}

uint64_t Clamp(__int128 value, Type type) {
  const __int128 end = __int128{1} << (ptx::BitsOf(type) - ptx::IsSigned(type));
  return static_cast<uint64_t>(
      std::clamp<__int128>(value, ptx::IsSigned(type) ? -end : 0, end - 1));
}

double Least(double a, double b) {
  return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a;
}

double Greatest(double a, double b) { return -Least(-a, -b); }

bool TakeOrdering(Form& form) {
  form.Take("weak");
  form.Take("mmio");
  form.TakeAnyOf({"cta", "cluster", "gpu", "sys"});
  return form.TakeAnyOf({"volatile", "relaxed", "acquire", "release", "acq_rel", "sc"}).has_value();
}

unsigned TakeCacheHints(Form& form) {
  const bool has_policy = form.Take("L2::cache_hint");
  form.TakeAnyOf({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  form.Take("nc");
  form.TakeStartingWith("L1::");
  while (!form.TakeStartingWith("L2::").empty()) continue;
  return has_policy;
}

}  // namespace mycudart::cpu
