#include "dump/code.h"

#include <elfutils/libdw.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "image/elf_file.h"

namespace mycudart::dump {
namespace {

constexpr unsigned char kIsKernel = 0x10;  // In a symbol's st_other.
constexpr size_t kMostInlinings = 32;

// One of libdw's line tables, whose rows it has sorted by address.
class LineTable {
 public:
  LineTable(Dwarf_Lines* lines, size_t count) : lines_(lines), rows_(count) {
    for (size_t i = 0; i < count; ++i) rows_[i] = dwarf_onesrcline(lines, i);
  }

  // The row of that instruction, and then those at which it was inlined.
  std::vector<Dwarf_Line*> RowsAt(uint64_t pc) const {
    size_t first = 0;  // Of its sequence.
    size_t end = 0;
    for (; end < rows_.size() && AddressOf(end) <= pc; ++end) {
      if (bool is_end = false; dwarf_lineendsequence(rows_[end], &is_end) == 0 && is_end)
        first = end + 1;
    }
    if (first == end) return {};
    std::vector<Dwarf_Line*> rows = {rows_[end - 1]};
    const std::optional<size_t> shift = FindShift(first, end);
    for (size_t row = end - 1; shift && CallerOf(row) && rows.size() < kMostInlinings;) {
      const size_t caller = CallerOf(row).value_or(0) + *shift;
      if (caller < first || caller >= row) return {rows.front()};
      row = caller;
      rows.push_back(rows_[row]);
    }
    return rows;
  }

 private:
  uint64_t AddressOf(size_t index) const {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(rows_[index], &address);
    return address;
  }

  // An inlined row names its caller's by its index, as it was before the sorting.
  std::optional<size_t> CallerOf(size_t index) const {
    Dwarf_Line* caller = dwarf_linecontext(lines_, rows_[index]);
    if (caller == nullptr) return std::nullopt;
    return std::ranges::lower_bound(rows_, caller) - rows_.begin();
  }

  // How far the sorting has moved a sequence. Its first inlined row comes right after its caller's.
  std::optional<size_t> FindShift(size_t first, size_t end) const {
    for (size_t row = first + 1; row < end; ++row) {
      if (const std::optional<size_t> caller = CallerOf(row)) return row - 1 - *caller;
    }
    return std::nullopt;
  }

  Dwarf_Lines* lines_;
  std::vector<Dwarf_Line*> rows_;
};

}  // namespace

void Code::Add(image::Bytes cubin) try {
  const image::ElfFile elf(cubin);
  for (const image::ElfFile::Symbol& symbol : elf.Symbols(SHT_SYMTAB)) {
    const Elf64_Sym& entry = symbol.entry;
    if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_value == 0) continue;  // Not loaded.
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

bool Code::IsInCalledFunction(uint64_t pc) const {
  return std::ranges::any_of(functions_, [=](const Function& function) {
    return !function.is_kernel && pc - function.start < function.size;
  });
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
    for (Dwarf_Line* row : LineTable(lines, count).RowsAt(pc)) {
      int number = 0;
      const char* file = dwarf_linesrc(row, nullptr, nullptr);
      if (file == nullptr || dwarf_lineno(row, &number) != 0 || number <= 0) break;
      places.push_back(Concat(file, ":", number));
    }
  }
  return places;
}

}  // namespace mycudart::dump
