#include "image/elf_file.h"

#include <algorithm>

namespace mycudart::image {
namespace {

void Require(bool ok, std::string_view what) {
  if (!ok) throw Malformed(Concat("an ELF file has an unreadable ", what));
}

// Names may share their bytes. Were a great many to share one long string, finding their ends would
// take time quadratic in the file's size.
class NameBudget {
 public:
  explicit NameBudget(Bytes file) : left_(16 * file.size()) {}

  std::string_view Spend(std::string_view name) {
    if (name.size() > left_) throw Malformed("an ELF file's names overlap too much");
    left_ -= name.size();
    return name;
  }

 private:
  size_t left_;
};

}  // namespace

ElfFile::ElfFile(Bytes bytes) : bytes_(bytes) {
  Require(bytes.size() >= sizeof header_, "header");
  header_ = Read<Elf64_Ehdr>(bytes, 0, "an ELF file's header");
  Require(AsText(bytes).starts_with(ELFMAG) && header_.e_ident[EI_CLASS] == ELFCLASS64 &&
              header_.e_ident[EI_DATA] == ELFDATA2LSB && header_.e_ident[EI_VERSION] == EV_CURRENT,
          "header");
  Slice(bytes, header_.e_shoff, uint64_t{header_.e_shnum} * header_.e_shentsize,
        "an ELF file's section table");
  const Bytes segments =
      Slice(bytes, header_.e_phoff, uint64_t{header_.e_phnum} * header_.e_phentsize,
            "an ELF file's segment table");
  for (size_t i = 0; i < header_.e_phnum; ++i) {
    const auto segment = Read<Elf64_Phdr>(segments, i * sizeof(Elf64_Phdr), "an ELF segment");
    Slice(bytes, segment.p_offset, segment.p_filesz, "an ELF segment");
  }
  if (header_.e_shoff != 0) ReadSections();
}

// Where the header's fields are too small, the first section has their values.
void ElfFile::ReadSections() {
  const auto header_of = [&](size_t index) {
    return Read<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr), "an ELF section");
  };
  const uint64_t count = header_.e_shnum ?: header_of(0).sh_size;
  const size_t names = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : header_of(0).sh_link;
  Require(header_.e_shentsize == sizeof(Elf64_Shdr) && count <= bytes_.size() / sizeof(Elf64_Shdr),
          "section table");
  sections_.resize(count);
  for (size_t i = 0; i < count; ++i) sections_[i].header = header_of(i);
  NameBudget budget(bytes_);
  for (Section& section : sections_)
    section.name = budget.Spend(String(names, section.header.sh_name));
}

Bytes ElfFile::Data(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS || section.header.sh_type == SHT_NULL) return {};
  return Slice(bytes_, section.header.sh_offset, section.header.sh_size, "an ELF section");
}

std::vector<ElfFile::Symbol> ElfFile::Symbols(uint32_t table_type) const {
  const auto find = [this](uint32_t type) {
    return std::ranges::find(sections_, type, [](const Section& s) { return s.header.sh_type; });
  };
  const auto table = find(table_type);
  if (table == sections_.end()) return {};
  const auto large_indices = find(SHT_SYMTAB_SHNDX);
  const Bytes entries = Data(*table);
  const Bytes indices =
      table_type == SHT_SYMTAB && large_indices != sections_.end() ? Data(*large_indices) : Bytes();

  std::vector<Symbol> symbols(entries.size() / sizeof(Elf64_Sym));
  NameBudget budget(bytes_);
  for (size_t i = 0; i < symbols.size(); ++i) {
    Symbol& symbol = symbols[i];
    symbol.entry = Read<Elf64_Sym>(entries, i * sizeof(Elf64_Sym), "a symbol");
    symbol.name = budget.Spend(String(table->header.sh_link, symbol.entry.st_name));
    Elf64_Word index = symbol.entry.st_shndx < SHN_LORESERVE ? symbol.entry.st_shndx : SHN_UNDEF;
    if (symbol.entry.st_shndx == SHN_XINDEX)
      index = Read<Elf64_Word>(indices, i * sizeof index, "a symbol's section");
    Require(index < sections_.size(), "symbol");
    if (index != SHN_UNDEF) symbol.section = &sections_[index];
  }
  return symbols;
}

std::vector<std::string_view> ElfFile::NeededLibraries() const {
  std::vector<std::string_view> needed;
  for (const Section& section : sections_) {
    if (section.header.sh_type != SHT_DYNAMIC) continue;
    const Bytes entries = Data(section);
    for (size_t at = 0; at + sizeof(Elf64_Dyn) <= entries.size(); at += sizeof(Elf64_Dyn)) {
      const auto entry = Read<Elf64_Dyn>(entries, at, "a dynamic entry");
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == DT_NEEDED)
        needed.push_back(String(section.header.sh_link, entry.d_un.d_val));
    }
  }
  return needed;
}

std::string_view ElfFile::String(size_t table, size_t offset) const {
  Require(table < sections_.size(), "string table");
  const std::string_view strings = AsText(Data(sections_[table]));
  const size_t end = strings.find('\0', offset);
  Require(end != std::string_view::npos, "name");
  return strings.substr(offset, end - offset);
}

}  // namespace mycudart::image
