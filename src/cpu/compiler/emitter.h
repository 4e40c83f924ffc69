// Builds a routine: its ops, its registers and its constants.
#pragma once
#include <map>
#include <new>
#include <vector>

#include "cpu/engine/routine.h"
#include "cpu/engine/warp.h"

namespace mycudart::cpu {

class Emitter {
 public:
  explicit Emitter(Routine& routine) : routine_(routine) {}

  // An op is a closure that takes the warp. If it also takes the next op, it returns the one that
  // is to follow.
  template <typename Step>
  void Emit(Step step) {
    Add<Step, Handle<Step>>(std::move(step));
  }
  // For a loop over all lanes, which is compiled once more for AVX2.
  template <typename Step>
  void EmitVectorised(Step step) {
#ifdef __x86_64__
    if (HasAvx2()) return Add<Step, HandleWithAvx2<Step>>(std::move(step));
#endif
    Emit(std::move(step));
  }
  void set_position(const ptx::Position& position) { position_ = position; }
  size_t op_count() const { return routine_.ops.size(); }

  Target NewTarget();
  // At the op that comes next.
  void Place(Target target) { places_.emplace_back(target, op_count()); }

  Value NewRegister(Width width);
  void FreeRegister(Value value) { spare_[static_cast<int>(value.width)].push_back(value.slot); }
  Value Constant(uint64_t bits, Width width);

  void Finish();

 private:
  template <typename Step>
  static constexpr bool kFitsInOp =
      sizeof(Step) <= sizeof(Op::closure) && std::is_trivially_copyable_v<Step>;

  template <typename Step>
  [[gnu::always_inline]] static const Op* Invoke(Warp& warp, const Op* op) {
    const Step* step = nullptr;
    if constexpr (kFitsInOp<Step>) {
      step = reinterpret_cast<const Step*>(op->closure);
    } else {
      step = *reinterpret_cast<const Step* const*>(op->closure);
    }
    if constexpr (std::is_invocable_v<Step, Warp&>) {
      (*step)(warp);
      return op + 1;
    } else {
      return (*step)(warp, op + 1);
    }
  }

  template <typename Step>
  static const Op* Handle(Warp& warp, const Op* op) {
    return Invoke<Step>(warp, op);
  }

#ifdef __x86_64__
  static bool HasAvx2();

  template <typename Step>
  [[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] static const Op* HandleWithAvx2(
      Warp& warp, const Op* op) {
    return Invoke<Step>(warp, op);
  }
#endif

  template <typename Step, auto kHandler>
  void Add(Step step) {
    std::byte* closure = NewOp(kHandler);
    if constexpr (kFitsInOp<Step>) {
      new (closure) Step(step);
    } else {
      new (closure) const void*(
          Keep(new Step(std::move(step)), [](void* kept) { delete static_cast<Step*>(kept); }));
    }
  }
  std::byte* NewOp(decltype(Op::run) handler);
  const void* Keep(void* closure, void (*destroy)(void*));

  Routine& routine_;
  ptx::Position position_;
  std::vector<std::pair<Target, size_t>> places_;
  std::array<std::vector<Slot>, 3> spare_;  // By width.
  std::map<std::pair<uint64_t, Width>, Slot> constants_;
};

}  // namespace mycudart::cpu
