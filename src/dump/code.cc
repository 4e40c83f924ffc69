#include "dump/code.h"

#include <elfutils/libdw.h>

#include <memory>

#include "image/elf_file.h"

namespace mycudart::dump {
namespace {

constexpr unsigned char kIsKernel = 0x10;  // In a symbol's st_other.
constexpr size_t kMostInlinings = 32;

// The last row at or before `pc`, unless that ends a sequence.
Dwarf_Line* FindRow(Dwarf_Lines* lines, size_t count, uint64_t pc) {
  Dwarf_Line* found = nullptr;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(lines, i);
    Dwarf_Addr address = 0;
    bool is_end = false;
    if (dwarf_lineaddr(row, &address) != 0 || address > pc) break;
    found = dwarf_lineendsequence(row, &is_end) == 0 && !is_end ? row : nullptr;
  }
  return found;
}

}  // namespace

void Code::Add(image::Bytes cubin) try {
  const image::ElfFile elf(cubin);
  for (const image::ElfFile::Symbol& symbol : elf.Symbols(SHT_SYMTAB)) {
    const GElf_Sym& entry = symbol.entry;
    if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_value == 0) continue;  // Not loaded.
    functions_.push_back(
        {entry.st_value, entry.st_size, (entry.st_other & kIsKernel) != 0, symbol.name, cubin});
  }
} catch (const image::Malformed&) {  // NOLINT(bugprone-empty-catch): the fault may be in another.
}

const Code::Function* Code::Find(uint64_t pc) const {
  const Function* found = nullptr;
  for (const Function& function : functions_) {
    if (pc - function.start < function.size && (found == nullptr || function.is_kernel))
      found = &function;
  }
  return found;
}

std::string Code::FunctionAt(uint64_t pc) const {
  const Function* function = Find(pc);
  return function != nullptr ? std::string(function->name) : "";
}

// A cubin that was built with -lineinfo has line tables, and no units that refer to them.
std::vector<std::string> Code::LinesAt(uint64_t pc) const {
  const Function* function = Find(pc);
  if (function == nullptr) return {};
  std::string cubin(image::AsText(function->cubin));  // libdw may write to it.
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(cubin.data(), cubin.size()), elf_end);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
      dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr), dwarf_end);
  std::vector<std::string> places;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  for (Dwarf_Off next = 0;
       places.empty() &&
       dwarf_next_lines(dwarf.get(), next, &next, &unit, nullptr, nullptr, &lines, &count) == 0;) {
    for (Dwarf_Line* row = FindRow(lines, count, pc);
         row != nullptr && places.size() < kMostInlinings; row = dwarf_linecontext(lines, row)) {
      int number = 0;
      const char* file = dwarf_linesrc(row, nullptr, nullptr);
      if (file == nullptr || dwarf_lineno(row, &number) != 0 || number <= 0) break;
      places.push_back(Concat(file, ":", number));
    }
  }
  return places;
}

}  // namespace mycudart::dump
