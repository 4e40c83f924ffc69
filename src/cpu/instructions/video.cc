// The video instructions, on whole registers or on their halves or bytes. CUDA's SIMD intrinsics,
// such as __vabsdiffu4, become these.
#include <algorithm>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

using VideoOperation = std::function<int64_t(int64_t a, int64_t b)>;

VideoOperation TakeVideoOperation(Form& form, std::string_view name) {
  using N = int64_t;
  if (name == "vadd") return std::plus();
  if (name == "vsub") return std::minus();
  if (name == "vabsdiff") return [](N a, N b) { return std::abs(a - b); };
  if (name == "vmin") return std::ranges::min;
  if (name == "vmax") return std::ranges::max;
  if (name == "vavrg") return [](N a, N b) { return (a + b + (a + b >= 0)) >> 1; };
  const unsigned holds = 1 + form.TakeOneOf({"lt", "eq", "le", "gt", "ne", "ge"});
  return [=](N a, N b) { return (holds & (a < b ? 1 : a == b ? 2 : 4)) != 0; };
}

void Video(Form& form) {
  std::string_view name = form.opcode();
  const unsigned parts = name.back() == '4' ? 4 : name.back() == '2' ? 2 : 1;
  if (parts > 1) name.remove_suffix(1);
  const Type result = name == "vset" ? Type::kU32 : form.TakeType();
  const Type a_type = form.TakeType();
  const Type b_type = form.TakeType();
  const VideoOperation operation = TakeVideoOperation(form, name);
  const bool saturates = form.Take("sat");
  if (saturates && parts == 1) form.Refuse();  // A GPU does not always do as the ISA says there.
  const bool accumulates = form.Take("add");
  const unsigned bits = 32 / parts;
  const int64_t end = int64_t{1} << (bits - ptx::IsSigned(result));
  ComputeElements(form, Type::kB32, form.size() > 3 ? 3 : 2, [=](const Arguments& x) {
    uint64_t out = accumulates ? x[2] : 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
      int64_t part =
          operation(static_cast<int64_t>(Extend(x[0] >> shift, bits, ptx::IsSigned(a_type))),
                    static_cast<int64_t>(Extend(x[1] >> shift, bits, ptx::IsSigned(b_type))));
      if (saturates) part = std::clamp(part, ptx::IsSigned(result) ? -end : 0, end - 1);
      out += accumulates ? part : Extend(part, bits, false) << shift;
    }
    return out;
  });
}

constexpr Opcode kVideo[] = {
    {"vadd", Video},      {"vadd2", Video}, {"vadd4", Video},    {"vsub", Video},
    {"vsub2", Video},     {"vsub4", Video}, {"vabsdiff", Video}, {"vabsdiff2", Video},
    {"vabsdiff4", Video}, {"vmin", Video},  {"vmin2", Video},    {"vmin4", Video},
    {"vmax", Video},      {"vmax2", Video}, {"vmax4", Video},    {"vavrg2", Video},
    {"vavrg4", Video},    {"vset", Video},  {"vset2", Video},    {"vset4", Video}};

}  // namespace

Family VideoFamily() { return kVideo; }

}  // namespace mycudart::cpu
