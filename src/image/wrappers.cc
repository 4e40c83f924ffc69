#include "image/wrappers.h"

#include <algorithm>
#include <map>

namespace mycudart::image {
namespace {

// The container pointers of the device link's wrappers, by where each is as relocations count.
using Pointers = std::map<uint64_t, uint64_t>;

Pointers ReadPointers(Bytes wrappers, uint64_t address) {
  Pointers pointers;
  // Linkers may leave gaps between wrappers, but keep them aligned.
  for (size_t at = 0; at + sizeof(WrapperLayout) <= wrappers.size(); at += alignof(WrapperLayout)) {
    const auto wrapper = Read<WrapperLayout>(wrappers, at, "a wrapper");
    if (wrapper.magic != WrapperLayout::kMagic || wrapper.version != WrapperLayout::kLinked)
      continue;
    pointers[address + at + offsetof(WrapperLayout, container)] = wrapper.container;
  }
  return pointers;
}

const ElfFile::Section* Find(const ElfFile& file, std::string_view name) {
  const auto found = std::ranges::find(file.sections(), name, &ElfFile::Section::name);
  return found == file.sections().end() ? nullptr : &*found;
}

// GNU ld also writes an address in place. Objects, and lld's output, have it only in a relocation.
void Relocate(const ElfFile& file, Pointers& pointers) {
  const bool object = file.header().e_type == ET_REL;
  const ElfFile::Section* table = Find(file, object ? ".rela.nvFatBinSegment" : ".rela.dyn");
  if (table == nullptr) return;
  const std::vector<ElfFile::Symbol> symbols = file.Symbols(object ? SHT_SYMTAB : SHT_DYNSYM);
  const Bytes relocations = file.Data(*table);
  for (size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela)) {
    const auto relocation = Read<Elf64_Rela>(relocations, at, "a relocation");
    const auto pointer = pointers.find(relocation.r_offset);
    if (pointer == pointers.end()) continue;
    const size_t symbol = ELF64_R_SYM(relocation.r_info);
    pointer->second = relocation.r_addend;
    if (symbol < symbols.size()) pointer->second += symbols[symbol].entry.st_value;
  }
}

}  // namespace

std::set<uint64_t> FindLinkedContainers(const ElfFile& file) {
  const ElfFile::Section* wrappers = Find(file, ".nvFatBinSegment");
  const ElfFile::Section* containers = Find(file, ".nv_fatbin");
  if (wrappers == nullptr || containers == nullptr) return {};
  Pointers pointers = ReadPointers(file.Data(*wrappers), wrappers->header.sh_addr);
  if (std::ranges::any_of(pointers, [](const auto& pointer) { return pointer.second == 0; })) {
    Relocate(file, pointers);
  }
  std::set<uint64_t> offsets;
  for (const auto& [place, address] : pointers) {
    offsets.insert(address - containers->header.sh_addr + containers->header.sh_offset);
  }
  return offsets;
}

}  // namespace mycudart::image
