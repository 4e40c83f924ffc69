#include "cpu/compiler/reach.h"

#include <algorithm>
#include <unordered_set>

#include "ptx/parser.h"

namespace mycudart::cpu {
namespace {

using Kind = ptx::Operand::Kind;

constexpr uint64_t kMostStaticSharedBytes = 1 << 20;

class Explorer {
 public:
  explicit Explorer(const ptx::Linked& linked) : linked_(linked) {}

  Reach Explore(const ptx::Symbol& kernel, bool leaves_gaps) && {
    Add(kernel, true);
    ScanNewFunctions();
    if (calls_through_pointers_) AddPointerTargets();
    ScanNewFunctions();
    LayOutSharedMemory(leaves_gaps);
    return std::move(reach_);
  }

 private:
  void Add(const ptx::Symbol& symbol, bool is_called_by_name) {
    if (seen_.insert(symbol.function).second)
      reach_.functions.push_back({&symbol, ptx::ParseBody(*symbol.function), is_called_by_name});
  }

  void AddIfFunction(std::string_view name, const ptx::Module& module, bool is_called_by_name) {
    const ptx::Symbol* symbol = linked_.Find(name, module);
    if (symbol != nullptr && symbol->function != nullptr && !symbol->function->is_kernel)
      Add(*symbol, is_called_by_name);
  }

  void AddIfShared(const ptx::Variable* variable) {
    if (variable != nullptr && variable->space == ptx::Space::kShared &&
        seen_.insert(variable).second) {
      shared_.push_back(variable);
    }
  }

  void Scan(const Reach::Function& function, const ptx::Instruction& instruction) {
    const ptx::Module& module = *function.symbol->module;
    const bool is_call = instruction.opcode == "call";
    for (const ptx::Operand& operand : instruction.operands) {
      calls_through_pointers_ |= is_call && operand.kind == Kind::kRegister;
      ptx::ForEachPart(operand, [&](const ptx::Operand& part) {
        if (part.kind == Kind::kVariable) AddIfShared(&function.body.variables[part.index]);
        if (part.kind != Kind::kSymbol) return;
        reach_.uses_reserved_shared |= part.name.starts_with("%reserved_smem");
        if (is_call) AddIfFunction(part.name, module, function.is_called_by_name);
        if (const ptx::Symbol* symbol = linked_.Find(part.name, module))
          AddIfShared(symbol->variable);
      });
    }
  }

  void ScanNewFunctions() {
    for (; scanned_ < reach_.functions.size(); ++scanned_) {
      const Reach::Function& function = reach_.functions[scanned_];
      for (const ptx::Instruction& instruction : function.body.instructions)
        Scan(function, instruction);
    }
  }

  // Any function whose address the program takes, since another kernel may have stored it.
  void AddPointerTargets() {
    for (const ptx::Symbol& symbol : linked_.symbols()) {
      if (symbol.variable != nullptr) {
        for (const ptx::Initialiser::Address& address : symbol.variable->initialiser.addresses)
          AddIfFunction(address.symbol, *symbol.module, false);
        continue;
      }
      for (const ptx::Instruction& instruction : ptx::ParseBody(*symbol.function).instructions) {
        for (const ptx::Operand& operand : instruction.operands) {
          if (operand.kind == Kind::kSymbol && instruction.opcode != "call")
            AddIfFunction(operand.name, *symbol.module, false);
        }
      }
    }
  }

  void LayOutSharedMemory(bool leaves_gaps) {
    uint64_t end = kReservedSharedBytes;
    uint64_t dynamic_alignment = 16;
    for (const ptx::Variable* variable : shared_) {
      const uint64_t start = (end + variable->alignment - 1) & -variable->alignment;
      if (start + variable->size > kMostStaticSharedBytes)
        throw ptx::Malformed(variable->line, "the kernel has too much shared memory");
      if (variable->size == 0) {
        dynamic_alignment = std::max(dynamic_alignment, variable->alignment);
      } else {
        reach_.shared_offsets[variable] = start;
        reach_.shared_arrays.push_back(
            {variable->name, static_cast<uint32_t>(start), static_cast<uint32_t>(variable->size)});
        // A gap is a multiple of 128 bytes, so that an array stays as aligned as it happens to be.
        end = start + variable->size + (leaves_gaps ? (variable->size + 127) / 128 * 128 : 0);
      }
    }
    reach_.static_shared_bytes = end - kReservedSharedBytes;
    reach_.dynamic_shared_start = (end + dynamic_alignment - 1) & -dynamic_alignment;
    for (const ptx::Variable* variable : shared_)
      reach_.shared_offsets.emplace(variable, reach_.dynamic_shared_start);
  }

  const ptx::Linked& linked_;
  Reach reach_;
  size_t scanned_ = 0;
  std::unordered_set<const void*> seen_;
  std::vector<const ptx::Variable*> shared_;
  bool calls_through_pointers_ = false;
};

}  // namespace

Reach FindReach(const ptx::Linked& linked, const ptx::Symbol& kernel, bool leaves_gaps) {
  return Explorer(linked).Explore(kernel, leaves_gaps);
}

}  // namespace mycudart::cpu
