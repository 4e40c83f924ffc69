// PTX, as the parser gives it. Every name points into the text.
#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "ptx/type.h"

namespace mycudart::ptx {

inline constexpr size_t kMostTextBytes = size_t{1} << 30;
inline constexpr int kDeepestNesting = 200;  // Of braces, and of expressions.
inline constexpr uint64_t kMostVariableBytes = uint64_t{1} << 40;

// Stands for ptxas's --fmad=false, so that the option stays with its text when that is linked.
inline constexpr std::string_view kNoFusion = "\"mycudart --fmad=false\"";

// The text is no PTX, or is past a limit.
struct Malformed : std::runtime_error {
  Malformed(int line, std::string_view reason)
      : runtime_error(Concat("line ", line, " of the PTX: ", reason)) {}
};

enum class Linkage : uint8_t { kInternal, kVisible, kWeak, kExtern };

// What a variable holds at first. All the rest is zero.
struct Initialiser {
  struct Bytes {
    uint64_t offset = 0;
    std::string values;
  };
  // Bytes `first_byte` onwards of the address of `symbol` plus `addend`.
  struct Address {
    uint64_t offset = 0;
    unsigned size = 0;
    unsigned first_byte = 0;
    std::string_view symbol;
    uint64_t addend = 0;
  };
  std::vector<Bytes> bytes;
  std::vector<Address> addresses;
};

// Anything that has an address, a parameter included.
struct Variable {
  std::string_view name;
  Space space = Space::kGlobal;
  Linkage linkage = Linkage::kInternal;
  uint64_t size = 0;
  uint64_t alignment = 1;
  bool is_managed = false;
  Initialiser initialiser;
  int line = 0;
};

struct Operand {
  enum class Kind : uint8_t {
    kRegister,  // Body::registers[index]. In an address, plus `bits`.
    kVariable,  // Body::variables[index], plus `bits`.
    kLabel,     // Body::labels[index].
    kSymbol,    // A name from outside the body, plus `bits`: a module's, or a special register.
    kInteger,
    kFloat32,
    kFloat64,
    kSink,     // _
    kAddress,  // [part], or a texture's [part, part].
    kVector,   // {part, part}
    kList,     // (part, part)
    kPair,     // part|part
  };
  Kind kind = Kind::kSink;
  bool is_negated = false;  // By ! or by -.
  uint32_t index = 0;
  uint64_t bits = 0;
  std::string_view name{};
  std::string_view selector{};  // The "x" of %tid.x, or the "b0" of a video instruction.
  std::vector<Operand> parts{};
};

struct SourceLine {
  int file = 0;  // A key of Module::files.
  int line = 0;
};

// Where an instruction comes from. Only -lineinfo and -G give the source's lines.
struct Position {
  int line = 0;
  SourceLine source{};
  SourceLine inlined_at{};
  SourceLine outermost{};  // The last in that chain.
};

struct Instruction {
  // As in "ld.global.u32".
  std::string Spelling() const {
    std::string text(opcode);
    for (const std::string_view modifier : modifiers) text += Concat(".", modifier);
    return text;
  }
  bool IsGuarded() const { return guard.kind != Operand::Kind::kSink; }

  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // Without their dots. Types are among them.
  Operand guard;
  std::vector<Operand> operands;
  Position position;
};

struct Label {
  uint32_t instruction = 0;        // That it stands before.
  std::vector<Operand> targets{};  // If it names a list for brx.idx.
};

struct Body {
  std::vector<Type> registers;      // Those that are used.
  std::vector<Variable> variables;  // The function's results, its parameters, and then its own.
  std::vector<Label> labels;
  std::vector<Instruction> instructions;
};

using Extent = std::array<uint32_t, 3>;

struct Function {
  bool IsDefined() const { return !text.empty(); }

  std::string_view name;
  bool is_kernel = false;
  Linkage linkage = Linkage::kInternal;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  Extent most_threads{};      // .maxntid, or zeros.
  Extent required_threads{};  // .reqntid, or zeros.
  bool needs_cluster = false;
  bool takes_registers = false;  // As parameters, which no compiler does.
  std::string_view text;         // Its body with the braces, for ParseBody.
  int line = 0;                  // Where that begins.
};

struct Module {
  int version = 0;       // 90 for ISA 9.0.
  int architecture = 0;  // 75 for sm_75.
  bool may_fuse = true;  // Not with -G, nor with kNoFusion.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::string_view, std::string_view> aliases;  // Of functions.
  std::map<int, std::string_view> files;
};

// Calls `visit` with the operand and with all that it contains.
void ForEachPart(auto& operand, const auto& visit) {
  visit(operand);
  for (auto& part : operand.parts) ForEachPart(part, visit);
}

}  // namespace mycudart::ptx
