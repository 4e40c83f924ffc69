// Moves between registers, and addresses between state spaces.
#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

Type PartType(Form& form, unsigned bits, size_t parts) {
  if (parts != 2 && parts != 4) form.Fail("needs a vector of 2 or 4");
  if (bits / parts < 8) form.Refuse();
  return bits / parts == 32 ? Type::kB32 : Type::kB16;
}

void Pack(Form& form, const Operand& out, std::span<const Operand> parts, unsigned bits) {
  const Type part_type = PartType(form, bits, parts.size());
  std::vector<Value> in;
  for (const Operand& part : parts) in.push_back(form.Source(part, part_type));
  const Value whole = form.Result(out, bits == 64 ? Type::kB64 : Type::kB32);
  const auto part = [&](size_t index) { return Reg<uint32_t>{in[index].slot}; };
  const unsigned step = bits / parts.size();
  const uint32_t mask = UINT32_MAX >> (32 - step);
  WithRegister(form, bits == 64 ? Type::kB64 : Type::kB32, [&]<typename T>() {
    const auto pack = [=](auto... values) {
      T packed = 0;
      unsigned shift = 0;
      ((packed |= T{values & mask} << shift, shift += step), ...);
      return packed;
    };
    const Reg<T> result{whole.slot};
    if (in.size() == 2) return form.EmitMap(result, pack, part(0), part(1));
    form.EmitMap(result, pack, part(0), part(1), part(2), part(3));
  });
}

void Unpack(Form& form, std::span<const Operand> parts, const Operand& in, unsigned bits) {
  const Type part_type = PartType(form, bits, parts.size());
  const Value whole = form.Source(in, bits == 64 ? Type::kB64 : Type::kB32);
  const unsigned step = bits / parts.size();
  // Through a copy, since a part may be written to the register that is still to be read.
  const Value kept = form.Temporary(whole.width);
  form.EmitCopy(kept, whole);
  for (unsigned i = 0; i < parts.size(); ++i) {
    WithRegister(form, bits == 64 ? Type::kB64 : Type::kB32, [&]<typename T>() {
      form.EmitMap(
          Reg<uint32_t>{form.Result(parts[i], part_type).slot},
          [shift = i * step, mask = UINT32_MAX >> (32 - step)](T a) { return a >> shift & mask; },
          Reg<T>{kept.slot});
    });
  }
}

void Move(Form& form) {
  const bool is_vector = form.TakeAnyOf({"v2", "v4"}).has_value();
  const Type type = form.TakeType();
  form.ExpectOperands(2);
  const std::span<const Operand> out = form.Parts(form[0]), in = form.Parts(form[1]);
  if (out.size() == in.size()) {
    if (out.size() > 1 && !is_vector && (type != Type::kB128 || out.size() != 2)) form.Refuse();
    // Through temporaries, since a vector may swap its parts.
    std::vector<Value> values;
    for (const Operand& part : in) {
      const Value source = form.Source(part, type);
      values.push_back(in.size() > 1 ? form.Temporary(source.width) : source);
      if (in.size() > 1) form.EmitCopy(values.back(), source);
    }
    for (size_t i = 0; i < out.size(); ++i) form.EmitCopy(form.Result(out[i], type), values[i]);
  } else if (type == Type::kB128 && out.size() * in.size() == 8) {
    for (size_t half = 0; half < 2; ++half) {
      if (out.size() == 2) Pack(form, out[half], in.subspan(2 * half, 2), 64);
      if (in.size() == 2) Unpack(form, out.subspan(2 * half, 2), in[half], 64);
    }
  } else if (ptx::BitsOf(type) < 16 || ptx::BitsOf(type) > 64) {
    form.Refuse();
  } else if (out.size() == 1) {
    Pack(form, out[0], in, ptx::BitsOf(type));
  } else {
    Unpack(form, out, form.Parts(form[1], 1)[0], ptx::BitsOf(type));
  }
}

void ConvertAddress(Form& form) {
  const bool is_to_space = form.Take("to");
  const uint64_t window = WindowOf(form.TakeSpace());
  if (!form.Take("u64")) form.Refuse("32-bit addresses");
  form.Compute([shift = is_to_space ? -window : window](uint64_t a) { return a + shift; });
}

Space SpaceOf(uint64_t address) {
  if (address - kSharedWindow < kWindowSize) return Space::kShared;
  if (address - kLocalWindow < kWindowSize) return Space::kLocal;
  if (address - kParameterWindow < kWindowSize) return Space::kParam;
  return Space::kGlobal;
}

void IsInSpace(Form& form) {
  const Space space = form.TakeSpace();
  if (space != Space::kConst) {
    // The window of a kernel's parameters lies within global memory.
    return form.Compute([=](uint64_t a) {
      return SpaceOf(a) == space || (space == Space::kGlobal && SpaceOf(a) == Space::kParam);
    });
  }
  form.ComputeEach(Type::kPred, {Type::kB64}, [](const Arguments& x) {
    const std::optional<Region> region = DeviceMemory().FindAtOrBefore(x[0]);
    return region && region->is_constant && region->Holds(x[0], 1);
  });
}

void AllocateOnStack(Form& form) {
  const Type type = form.TakeType();
  const uint64_t alignment = std::max<uint64_t>(form.size() > 2 ? form.Immediate(2) : 8, 8);
  if (!std::has_single_bit(alignment) || alignment > INT32_MAX) form.Fail("has a wrong alignment");
  form.Emit([=, size = form.Source(form[1], type), out = form.Result(form[0], type)](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) {
      const uint64_t start = (warp.StackTop(lane) + alignment - 1) & -alignment;
      const uint64_t top = start + std::min<uint64_t>(warp.Get(size, lane), UINT32_MAX);
      warp.ReserveStack(top);
      warp.StackTop(lane) = top;
      warp.Set(out, lane, start);
    }
  });
}

void SaveStack(Form& form) {
  form.Emit([out = form.Result(form[0], form.TakeType())](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) warp.Set(out, lane, warp.StackTop(lane));
  });
}

void RestoreStack(Form& form) {
  form.Emit([saved = form.Source(form[0], form.TakeType())](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) {
      warp.ReserveStack(warp.Get(saved, lane));
      warp.StackTop(lane) = warp.Get(saved, lane);
    }
  });
}

constexpr Opcode kMoves[] = {{"mov", Move},
                             {"cvta", ConvertAddress},
                             {"isspacep", IsInSpace},
                             {"alloca", AllocateOnStack},
                             {"stacksave", SaveStack},
                             {"stackrestore", RestoreStack}};

}  // namespace

Family MoveFamily() { return kMoves; }

}  // namespace mycudart::cpu
