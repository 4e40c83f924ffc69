// One instruction, as it is turned into ops. Its family takes each modifier that it understands,
// and one that is left over refuses the kernel: nothing is ignored by accident.
#pragma once
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "cpu/compiler/scope.h"
#include "cpu/engine/access.h"

namespace mycudart::cpu {

template <typename T>
inline constexpr ptx::Type kTypeOf = std::is_same_v<T, bool>     ? ptx::Type::kPred
                                     : std::is_same_v<T, float>  ? ptx::Type::kF32
                                     : std::is_same_v<T, double> ? ptx::Type::kF64
                                     : sizeof(T) == 8            ? ptx::Type::kB64
                                     : std::is_signed_v<T>       ? ptx::Type::kS32
                                                                 : ptx::Type::kB32;

class Form {
 public:
  Form(const ptx::Instruction& instruction, Scope& scope, Emitter& emitter);

  std::string_view opcode() const { return instruction_.opcode; }
  const ptx::Instruction& instruction() const { return instruction_; }
  Scope& scope() const { return scope_; }
  Emitter& emitter() const { return emitter_; }

  // ---- Modifiers. Each is taken once.

  bool Take(std::string_view modifier);
  // Its place in `choices`.
  std::optional<unsigned> TakeAnyOf(std::initializer_list<std::string_view> choices);
  unsigned TakeOneOf(std::initializer_list<std::string_view> choices);
  // The first that begins so, or else nothing.
  std::string_view TakeStartingWith(std::string_view prefix);
  // The first that is left. PeekType() leaves it.
  ptx::Type TakeType();
  ptx::Type PeekType() const;
  ptx::Space TakeSpace();
  // What a load or a store moves. A b128 is two halves.
  std::pair<ptx::Type, unsigned> TakeTypeAndCount();

  // ---- Operands. A register that is wider than the type is cut, or extended.

  size_t size() const { return instruction_.operands.size(); }
  const ptx::Operand& operator[](size_t index) const;
  // The parts of a vector or a pair, or else the operand itself.
  std::span<const ptx::Operand> Parts(const ptx::Operand& operand) const;
  std::span<const ptx::Operand> Parts(const ptx::Operand& operand, size_t count) const;
  uint64_t Immediate(size_t index) const;

  Value Source(const ptx::Operand& operand, ptx::Type type);
  Value Result(const ptx::Operand& operand, ptx::Type type);
  AddressOperand Address(const ptx::Operand& operand, ptx::Space space);
  Access AccessOf(ptx::Space space, unsigned bytes, bool writes) const;
  Target Label(const ptx::Operand& operand) const;

  template <typename T>
  Reg<T> In(const ptx::Operand& operand) {
    return {Source(operand, kTypeOf<T>).slot};
  }
  template <typename T>
  Reg<T> Out(const ptx::Operand& operand) {
    return {Result(operand, kTypeOf<T>).slot};
  }
  // These last until the end of the instruction.
  Value Temporary(Width width);
  template <typename T>
  Reg<T> Temporary() {
    return {Temporary(kWidthOf<T>).slot};
  }

  // ---- Ops.

  void Emit(auto step) { emitter_.Emit(std::move(step)); }

  // Sets `out` to `function` of `in`, for all lanes at once.
  template <typename R, typename... T>
  void EmitMap(Reg<R> out, auto function, Reg<T>... in) {
    emitter_.EmitVectorised([=](Warp& warp) {
      [&](View<T>... lanes) {
        warp.SetAll(out, [&](unsigned lane) { return function(lanes[lane]...); });
      }(warp[in]...);
    });
  }
  void EmitCopy(Value out, Value in);

  // The whole of an instruction whose first operand is `function` of the others. The function's
  // signature gives their types. It runs on inactive lanes too, and so must not trap.
  template <typename Function>
  void Compute(Function function) {
    Compute(function, &Function::operator());
  }

  // The same lane by lane, for the many instructions that are rare or cannot be vectorised. Each
  // argument is extended to 64 bits as its type says, and so is the result.
  using Arguments = std::array<uint64_t, 4>;
  using Scalar = std::function<uint64_t(const Arguments&)>;
  void ComputeEach(ptx::Type result, std::initializer_list<ptx::Type> sources, Scalar function);

  // ---- Errors.

  [[noreturn]] void Refuse() const;
  [[noreturn]] void Refuse(std::string_view need) const;
  [[noreturn]] void Fail(std::string_view reason) const;
  void ExpectOperands(size_t count) const;

  // Extends the results, and checks that every modifier was taken.
  void Finish();

 private:
  template <typename Function, typename R, typename... T>
  void Compute(Function function, R (Function::*)(T...) const) {
    ExpectOperands(1 + sizeof...(T));
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      EmitMap(Out<R>((*this)[0]), function, In<T>((*this)[1 + kIndex])...);
    }(std::index_sequence_for<T...>());
  }

  struct Extension {
    Reg<uint64_t> out;
    Reg<uint32_t> in;
    bool is_signed;
  };

  Value RegisterSource(const ptx::Operand& operand, Width width);
  Value Cut(Value value);
  AddressOperand AddressOf(const Location& location);

  const ptx::Instruction& instruction_;
  Scope& scope_;
  Emitter& emitter_;
  std::vector<std::string_view> modifiers_;  // That are left.
  std::vector<Value> temporaries_;
  std::vector<Extension> extensions_;
};

Width WidthOf(ptx::Type type);

// What is added to an address in that space to make it generic.
uint64_t WindowOf(ptx::Space space);

}  // namespace mycudart::cpu
