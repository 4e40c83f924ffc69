#include "cpu/compiler/form.h"

#include <algorithm>

#include "cpu/compiler/special.h"
#include "ptx/constant.h"

namespace mycudart::cpu {

using ptx::Operand;
using ptx::Space;
using ptx::Type;

Width WidthOf(Type type) {
  return type == Type::kPred ? Width::kPredicate : ptx::SizeOf(type) > 4 ? Width::k64 : Width::k32;
}

uint64_t WindowOf(Space space) {
  return space == Space::kShared ? kSharedWindow : space == Space::kLocal ? kLocalWindow : 0;
}

Form::Form(const ptx::Instruction& instruction, Scope& scope, Emitter& emitter)
    : instruction_(instruction),
      scope_(scope),
      emitter_(emitter),
      modifiers_(instruction.modifiers) {}

bool Form::Take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<unsigned> Form::TakeAnyOf(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return std::nullopt;
  const auto place = std::ranges::find(choices, *found) - choices.begin();
  modifiers_.erase(found);
  return place;
}

unsigned Form::TakeOneOf(std::initializer_list<std::string_view> choices) {
  const std::optional<unsigned> choice = TakeAnyOf(choices);
  if (!choice) Refuse();
  return *choice;
}

std::string_view Form::TakeStartingWith(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) && Take(modifier)) return modifier;
  }
  return {};
}

Type Form::PeekType() const {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ptx::ParseType(modifier)) return *type;
  }
  Refuse();
}

Type Form::TakeType() {
  const Type type = PeekType();
  modifiers_.erase(std::ranges::find(modifiers_, type, ptx::ParseType));
  return type;
}

std::pair<Type, unsigned> Form::TakeTypeAndCount() {
  const std::optional<unsigned> vector = TakeAnyOf({"v2", "v4", "v8"});
  const Type type = TakeType();
  if (vector) return {type, 2 << *vector};
  if (type == Type::kB128) return {Type::kB64, 2};
  return {type, 1};
}

Space Form::TakeSpace() {
  for (const std::string_view modifier : modifiers_) {
    const std::optional<Space> space = ptx::ParseSpace(modifier);
    if (space && Take(modifier)) return *space;
  }
  return Space::kGeneric;
}

const Operand& Form::operator[](size_t index) const {
  if (index >= size()) Fail("has too few operands");
  return instruction_.operands[index];
}

std::span<const Operand> Form::Parts(const Operand& operand) const {
  if (operand.kind == Operand::Kind::kVector || operand.kind == Operand::Kind::kPair)
    return operand.parts;
  return {&operand, 1};
}

std::span<const Operand> Form::Parts(const Operand& operand, size_t count) const {
  if (Parts(operand).size() != count) Fail(Concat("needs a vector of ", count));
  return Parts(operand);
}

uint64_t Form::Immediate(size_t index) const {
  if ((*this)[index].kind != Operand::Kind::kInteger) Fail("needs a constant");
  return (*this)[index].bits;
}

Value Form::Temporary(Width width) {
  return temporaries_.emplace_back(emitter_.NewRegister(width));
}

Value Form::Cut(Value value) {
  const Value low = Temporary(Width::k32);
  EmitMap(
      Reg<uint32_t>{low.slot}, [](uint64_t a) { return static_cast<uint32_t>(a); },
      Reg<uint64_t>{value.slot});
  return low;
}

Value Form::RegisterSource(const Operand& operand, Width width) {
  const bool is_plain = operand.selector.empty() && !operand.is_negated;
  const Value value = scope_.Register(operand.index);
  if (value.width == Width::kPredicate && width == Width::kPredicate) {
    if (!operand.is_negated) return value;
    const Value inverse = Temporary(width);
    Emit([=](Warp& warp) { warp.SetLanes({inverse.slot}, ~warp[Reg<bool>{value.slot}].lanes); });
    return inverse;
  }
  if (operand.bits != 0 || !is_plain) Refuse();
  if (value.width == Width::k64 && width == Width::k32) return Cut(value);
  if (value.width != width) Fail("has a register of the wrong size");
  return value;
}

AddressOperand Form::AddressOf(const Location& location) {
  if (!location.is_in_frame) return {emitter_.Constant(0, Width::k64), location.address};
  const Value start = Temporary(Width::k64);
  Emit([=](Warp& warp) {
    warp.SetAll(Reg<uint64_t>{start.slot},
                [start = warp.frame_start()](unsigned) { return start; });
  });
  return {start, location.address};
}

Value Form::Source(const Operand& operand, Type type) {
  using enum Operand::Kind;
  const Width width = WidthOf(type);
  if (operand.kind == kRegister) return RegisterSource(operand, width);
  if (operand.kind == kInteger || operand.kind == kFloat32 || operand.kind == kFloat64)
    return emitter_.Constant(ptx::BitsAs(operand, type), width);
  if (operand.kind == kVector && operand.parts.size() == 1) return Source(operand.parts[0], type);
  if (const std::optional<Location> location = scope_.Locate(operand)) {
    const uint64_t address = location->address + operand.bits;
    if (width != Width::k64 && location->address > UINT32_MAX) Refuse("32-bit addresses");
    if (!location->is_in_frame) return emitter_.Constant(address, width);
    const Value sum = Temporary(width);
    Emit([=](Warp& warp) {
      for (const unsigned lane : LanesIn(warp.active()))
        warp.Set(sum, lane, warp.frame_start() + address);
    });
    return sum;
  }
  if (operand.kind != kSymbol) Fail("has an operand of the wrong kind");
  if (!operand.name.starts_with('%')) Refuse(Concat(operand.name, ", which no PTX here defines"));
  const Value special = Temporary(width);
  const std::string name =
      operand.selector.empty() ? Concat(operand.name) : Concat(operand.name, ".", operand.selector);
  if (!EmitSpecialRegister(name, special, emitter_)) Refuse(Concat("the register ", name));
  return special;
}

Value Form::Result(const Operand& operand, Type type) {
  const Width width = WidthOf(type);
  if (operand.kind == Operand::Kind::kSink) return Temporary(width);
  if (operand.kind == Operand::Kind::kVector && operand.parts.size() == 1)
    return Result(operand.parts[0], type);
  if (operand.kind != Operand::Kind::kRegister) Fail("needs a register for its result");
  if (!operand.selector.empty()) Refuse();
  const Value value = scope_.Register(operand.index);
  if (value.width == width) return value;
  if (value.width != Width::k64 || width != Width::k32) Fail("has a register of the wrong size");
  const Value narrow = Temporary(width);
  extensions_.push_back({{value.slot}, {narrow.slot}, ptx::IsSigned(type)});
  return narrow;
}

AddressOperand Form::Address(const Operand& operand, Space space) {
  if (operand.kind != Operand::Kind::kAddress || operand.parts.size() != 1)
    Fail("needs an address");
  const Operand& base = operand.parts[0];
  const bool is_short = space == Space::kShared || space == Space::kLocal;
  if (base.kind == Operand::Kind::kRegister) {
    const Value value = scope_.Register(base.index);
    if (value.width == Width::kPredicate) Fail("has a predicate for an address");
    return {is_short && value.width == Width::k64 ? Cut(value) : value, base.bits};
  }
  const std::optional<Location> location = scope_.Locate(base);
  if (!location) return {Source(base, Type::kB64)};
  AddressOperand address = AddressOf(*location);
  const bool is_on_stack = location->space == Space::kParam && location->address < kWindowSize;
  address.offset += base.bits;
  if (space == Space::kGeneric)
    address.offset += WindowOf(is_on_stack ? Space::kLocal : location->space);
  return address;
}

Access Form::AccessOf(Space space, unsigned bytes, bool writes) const {
  if (bytes > 32) Refuse();
  return {space, writes, static_cast<uint8_t>(bytes),
          static_cast<uint8_t>(instruction_.position.line)};
}

Target Form::Label(const Operand& operand) const {
  if (operand.kind != Operand::Kind::kLabel) Fail("goes to no label of this function");
  return scope_.LabelTarget(operand.index);
}

void Form::EmitCopy(Value out, Value in) {
  const auto same = [](auto value) { return value; };
  if (out.width == Width::k32)
    return EmitMap(Reg<uint32_t>{out.slot}, same, Reg<uint32_t>{in.slot});
  if (out.width == Width::k64)
    return EmitMap(Reg<uint64_t>{out.slot}, same, Reg<uint64_t>{in.slot});
  Emit([=](Warp& warp) { warp.SetLanes({out.slot}, warp[Reg<bool>{in.slot}].lanes); });
}

void Form::ComputeEach(Type result, std::initializer_list<Type> sources, Scalar function) {
  struct Typed {
    Value value;
    unsigned bits;
    bool is_signed;
  };
  const auto typed = [](Value value, Type type) {
    return Typed{value, ptx::BitsOf(type), ptx::IsSigned(type)};
  };
  ExpectOperands(1 + sources.size());
  std::vector<Typed> in;
  for (const Type type : sources) in.push_back(typed(Source((*this)[1 + in.size()], type), type));
  const Typed out = typed(Result((*this)[0], result), result);
  Emit([=, function = std::move(function)](Warp& warp) {
    std::array<Arguments, kLanes> arguments{};
    for (size_t i = 0; i < in.size(); ++i) {
      warp.WithView(in[i].value, [&, source = in[i]](auto lanes) {
        for (unsigned lane = 0; lane < kLanes; ++lane)
          arguments[lane][i] = Extend(lanes[lane], source.bits, source.is_signed);
      });
    }
    for (const unsigned lane : LanesIn(warp.active()))
      warp.Set(out.value, lane, Extend(function(arguments[lane]), out.bits, out.is_signed));
  });
}

void Form::Refuse() const { Refuse(Concat("the instruction ", instruction_.Spelling())); }

void Form::Refuse(std::string_view need) const {
  throw Unsupported(Concat(Printable(need), " (line ", instruction_.position.line, " of the PTX)"));
}

void Form::Fail(std::string_view reason) const {
  throw ptx::Malformed(instruction_.position.line, Concat(instruction_.Spelling(), " ", reason));
}

void Form::ExpectOperands(size_t count) const {
  // More than that may belong to a modifier that is unknown here.
  if (size() > count && !modifiers_.empty()) Refuse();
  if (size() != count) Fail(Concat("needs ", Count(count, "operand", "operands")));
}

void Form::Finish() {
  if (!modifiers_.empty()) Refuse();
  for (const auto& [out, in, is_signed] : extensions_) {
    if (is_signed) {
      EmitMap(out, [](int32_t a) { return int64_t{a}; }, Reg<int32_t>{in.slot});
    } else {
      EmitMap(out, [](uint32_t a) { return uint64_t{a}; }, in);
    }
  }
  for (const Value temporary : temporaries_) emitter_.FreeRegister(temporary);
}

}  // namespace mycudart::cpu
