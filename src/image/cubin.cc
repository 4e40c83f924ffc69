// Cubins are ELF files. docs/formats.md says what is particular to them.
#include "image/contents.h"
#include "image/cubin_records.h"
#include "image/elf_file.h"

namespace mycudart::image {
namespace {

// In a symbol's st_other.
constexpr unsigned kManagedBit = 0x4;

// The type of a variable's symbol in a relocatable cubin.
constexpr unsigned kRelocatableObject = 13;

int ArchitectureOf(const Elf64_Ehdr& header) {
  const unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  return static_cast<int>(header.e_flags >> shift & 0xff);
}

// Sections that only reserve memory. Relocatable cubins do not mark them SHT_NOBITS.
bool OnlyReserves(std::string_view name) {
  return name == ".nv.global" || name.starts_with(".nv.shared") || name.starts_with(".nv.local") ||
         name.starts_with(".nv.merc.") || name == ".nv_debug.shared";
}

bool HoldsVariables(std::string_view name) {
  return name == ".nv.global" || name == ".nv.global.init" || name == ".nv.constant3";
}

// The section .note.nv.cuinfo.
struct ToolkitNote {
  Elf64_Nhdr header;
  char owner[12];
  uint16_t format;
  uint16_t virtual_architecture;
  uint16_t toolkit;  // 135 for 13.5.
};

int ToolkitIn(Bytes section) {
  if (section.size() < sizeof(ToolkitNote)) return 0;
  const auto note = Read<ToolkitNote>(section, 0, "a note");
  return note.format == 2 ? note.toolkit / 10 * 1000 + note.toolkit % 10 * 10 : 0;
}

}  // namespace

Contents ReadCubin(Bytes cubin) {
  const ElfFile elf(cubin);
  if (elf.header().e_machine != EM_CUDA) throw Malformed("a cubin is not for NVIDIA GPUs");
  if (elf.sections().empty()) throw Malformed("a cubin has no sections");
  Contents contents;
  for (const ElfFile::Section& section : elf.sections()) {
    if (!OnlyReserves(section.name)) elf.Data(section);  // Throws if it is cut off.
    if (section.name == ".note.nv.cuinfo") contents.toolkit = ToolkitIn(elf.Data(section));
    if (section.header.sh_link >= elf.sections().size()) {
      throw Malformed("a cubin's section refers to one that is not there");
    }
  }

  contents.architecture = ArchitectureOf(elf.header());
  for (const ElfFile::Symbol& symbol : elf.Symbols(SHT_SYMTAB)) {
    const auto& [name, entry, section] = symbol;
    if (section == nullptr) continue;
    const unsigned type = ELF64_ST_TYPE(entry.st_info);
    if (IsKernel(symbol)) {
      contents.kernels.push_back(name);
    } else if ((type == STT_OBJECT || type == kRelocatableObject) &&
               HoldsVariables(section->name)) {
      contents.variables.push_back({name, entry.st_size, (entry.st_other & kManagedBit) != 0});
    }
  }
  return contents;
}

}  // namespace mycudart::image
