#include "cpu/compiler/emitter.h"

#include <algorithm>

namespace mycudart::cpu {
namespace {

constexpr uint32_t kLineBytes = sizeof(Lanes<uint32_t>);
constexpr uint32_t kMostFrameBytes = 256 << 20;

Slot MakeSlot(bool is_constant, size_t offset, const ptx::Position& position) {
  if (offset > kMostFrameBytes)
    throw ptx::Malformed(position.line, "the function has over a million registers or constants");
  return {is_constant, static_cast<uint32_t>(offset)};
}

}  // namespace

#ifdef __x86_64__
bool Emitter::HasAvx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}
#endif

std::byte* Emitter::NewOp(decltype(Op::run) handler) {
  routine_.positions.push_back(position_);
  return routine_.ops.emplace_back(Op{handler, {}}).closure;
}

const void* Emitter::Keep(void* closure, void (*destroy)(void*)) {
  return routine_.large_closures.emplace_back(std::shared_ptr<void>(closure, destroy)).get();
}

Target Emitter::NewTarget() { return &routine_.targets.emplace_back(); }

Value Emitter::NewRegister(Width width) {
  std::vector<Slot>& spare = spare_[static_cast<int>(width)];
  if (spare.empty()) {
    // One line holds 32 predicates.
    const uint32_t bytes = width == Width::k64 ? 2 * kLineBytes : kLineBytes;
    const uint32_t step = width == Width::kPredicate ? sizeof(Mask) : bytes;
    for (uint32_t offset = 0; offset < bytes; offset += step)
      spare.push_back(MakeSlot(false, routine_.register_bytes + offset, position_));
    routine_.register_bytes += bytes;
  }
  const Slot slot = spare.back();
  spare.pop_back();
  return {slot, width};
}

Value Emitter::Constant(uint64_t bits, Width width) {
  if (width == Width::kPredicate) bits = bits != 0 ? kAllLanes : 0;
  if (width != Width::k64) bits = static_cast<uint32_t>(bits);
  const auto [constant, is_new] = constants_.try_emplace({bits, width});
  if (is_new) {
    auto& lines = routine_.constants;
    constant->second = MakeSlot(true, lines.size() * kLineBytes, position_);
    Lanes<uint32_t> line;
    for (unsigned i = 0; i < kLanes; ++i)
      line[i] = width == Width::k64 && i % 2 == 1 ? bits >> 32 : bits;
    lines.insert(lines.end(), width == Width::k64 ? 2 : 1, line);
  }
  return {constant->second, width};
}

void Emitter::Finish() {
  for (const auto& [target, index] : places_)
    *const_cast<const Op**>(target) = routine_.ops.data() + index;
}

}  // namespace mycudart::cpu
