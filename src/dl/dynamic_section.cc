#include "dl/dynamic_section.h"

#include <algorithm>

#include "base/processor.h"

namespace mycudart {
namespace {

// The next item of a list whose links are distances in bytes, and which ends at a distance of 0.
template <typename T>
const T* Follow(const void* item, uint32_t distance) {
  const char* next = static_cast<const char*>(item) + distance;
  return distance != 0 ? reinterpret_cast<const T*>(next) : nullptr;
}

}  // namespace

DynamicSection::DynamicSection(const dl_phdr_info& object) : base_(object.dlpi_addr) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* first = reinterpret_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
    const Elf64_Dyn* end = first;
    while (end->d_tag != DT_NULL) ++end;
    entries_ = {first, end};
  }
}

uint64_t DynamicSection::Value(int64_t tag) const {
  const auto found = std::ranges::find(entries_, tag, &Elf64_Dyn::d_tag);
  return found != entries_.end() ? found->d_un.d_val : 0;
}

// The dynamic linker adds the base to some of these addresses, where it can write to them.
template <typename T>
const T* DynamicSection::Table(int64_t tag) const {
  const uint64_t address = Value(tag);
  return reinterpret_cast<const T*>(address != 0 && address < base_ ? base_ + address : address);
}

std::span<const Elf64_Rela> DynamicSection::Relocations(int64_t table, int64_t bytes) const {
  return {Table<Elf64_Rela>(table), Value(bytes) / sizeof(Elf64_Rela)};
}

int DynamicSection::IndexOfVersion(std::string_view version) const {
  const char* strings = Table<char>(DT_STRTAB);
  for (const auto* file = Table<Elf64_Verneed>(DT_VERNEED); file != nullptr;
       file = Follow<Elf64_Verneed>(file, file->vn_next)) {
    for (const auto* need = Follow<Elf64_Vernaux>(file, file->vn_aux); need != nullptr;
         need = Follow<Elf64_Vernaux>(need, need->vna_next)) {
      if (strings + need->vna_name == version) return need->vna_other;
    }
  }
  return 0;
}

std::string_view DynamicSection::Soname() const {
  const uint64_t offset = Value(DT_SONAME);
  return offset != 0 ? Table<char>(DT_STRTAB) + offset : "";
}

const char* DynamicSection::FindLibrary(Wanted wanted) const {
  const char* strings = Table<char>(DT_STRTAB);
  for (const Elf64_Dyn& entry : entries_) {
    if (entry.d_tag == DT_NEEDED && wanted(strings + entry.d_un.d_val))
      return strings + entry.d_un.d_val;
  }
  return nullptr;
}

// Every import has a relocation, in one of two tables.
const char* DynamicSection::FindRelocation(WantedRelocation wanted) const {
  const char* strings = Table<char>(DT_STRTAB);
  const auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
  for (const auto table : {Relocations(DT_JMPREL, DT_PLTRELSZ), Relocations(DT_RELA, DT_RELASZ)}) {
    for (const Elf64_Rela& relocation : table) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const char* name = strings + symbol.st_name;
      if (symbol.st_shndx == SHN_UNDEF && wanted(name, relocation)) return name;
    }
  }
  return nullptr;
}

const char* DynamicSection::FindImport(Wanted wanted) const {
  return FindRelocation([&](const char* name, const Elf64_Rela&) { return wanted(name); });
}

void DynamicSection::ForEachSlot(absl::FunctionRef<void(const char*, void**)> visit) const {
  FindRelocation([&](const char* name, const Elf64_Rela& relocation) {
    if (FillsSlot(ELF64_R_TYPE(relocation.r_info)))
      visit(name, reinterpret_cast<void**>(base_ + relocation.r_offset));
    return false;
  });
}

const char* DynamicSection::FindLazyImport(std::string_view version, Wanted wanted) const {
  const int version_index = IndexOfVersion(version);
  if (version_index == 0) return nullptr;
  const char* strings = Table<char>(DT_STRTAB);
  const auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
  const auto* versions = Table<Elf64_Versym>(DT_VERSYM);
  for (const Elf64_Rela& relocation : Relocations(DT_JMPREL, DT_PLTRELSZ)) {
    const size_t index = ELF64_R_SYM(relocation.r_info);
    const char* name = strings + symbols[index].st_name;
    const bool weak = ELF64_ST_BIND(symbols[index].st_info) == STB_WEAK;
    if (versions[index] == version_index && !weak && wanted(name)) return name;
  }
  return nullptr;
}

}  // namespace mycudart
