// What the readers of cubins share.
#pragma once
#include <cstdint>

#include "image/bytes.h"
#include "image/elf_file.h"

namespace mycudart::image {

// Whether the symbol is a kernel that its file defines.
inline bool IsKernel(const ElfFile::Symbol& symbol) {
  constexpr unsigned kKernelBit = 0x10;
  return symbol.section != nullptr && ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC &&
         (symbol.entry.st_other & kKernelBit) != 0;
}

// Calls visit(attribute, value) for each record of a .nv.info or .nv.compat section.
void ForEachRecord(Bytes section, const auto& visit) {
  constexpr uint8_t kSizedFormat = 4;
  struct Header {
    uint8_t format;
    uint8_t attribute;
    uint16_t value_or_size;
  };
  while (!section.empty()) {
    const auto header = Read<Header>(section, 0, "a cubin's attribute");
    const bool sized = header.format == kSizedFormat;
    const size_t size = sized ? header.value_or_size : 0;
    visit(header.attribute, sized ? Slice(section, sizeof header, size, "a cubin's attribute")
                                  : section.subspan(2, 2));
    section = section.subspan(sizeof header + size);
  }
}

}  // namespace mycudart::image
