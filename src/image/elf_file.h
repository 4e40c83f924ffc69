// An ELF64 file in memory. It is not read through libelf, which would bring itself and its own libz
// into the user's process, ahead of the program's.
#pragma once
#include <elf.h>

#include <string_view>
#include <vector>

#include "image/bytes.h"

namespace mycudart::image {

// Everything here throws Malformed, and returns views of the file's own bytes.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header{};
  };
  struct Symbol {
    std::string_view name;
    Elf64_Sym entry{};
    const Section* section = nullptr;  // Null unless the file defines the symbol.
  };

  explicit ElfFile(Bytes bytes);

  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Section>& sections() const { return sections_; }
  Bytes Data(const Section& section) const;

  // The symbols in the table of that type: SHT_SYMTAB or SHT_DYNSYM.
  std::vector<Symbol> Symbols(uint32_t table_type) const;

  // The shared libraries that the dynamic linker is to load with it.
  std::vector<std::string_view> NeededLibraries() const;

 private:
  std::string_view String(size_t table, size_t offset) const;
  void ReadSections();

  Bytes bytes_;
  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace mycudart::image
