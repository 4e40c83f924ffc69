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

Elf* Open(Bytes bytes) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  // libelf writes only to files that it is asked to change.
  return elf_memory(const_cast<char*>(bytes.data()), bytes.size());
}

}  // namespace

ElfFile::ElfFile(Bytes bytes) : bytes_(bytes), elf_(Open(bytes), elf_end) {
  Require(gelf_getclass(elf_.get()) == ELFCLASS64 &&
              gelf_getehdr(elf_.get(), &header_) != nullptr &&
              header_.e_ident[EI_DATA] == ELFDATA2LSB,
          "header");
  // libelf takes a table that is cut off for an empty one.
  Slice(bytes, header_.e_shoff, uint64_t{header_.e_shnum} * header_.e_shentsize,
        "an ELF file's section table");
  Slice(bytes, header_.e_phoff, uint64_t{header_.e_phnum} * header_.e_phentsize,
        "an ELF file's segment table");

  for (int i = 0; i < header_.e_phnum; ++i) {
    GElf_Phdr segment{};
    Require(gelf_getphdr(elf_.get(), i, &segment) != nullptr, "segment");
    Slice(bytes, segment.p_offset, segment.p_filesz, "an ELF segment");
  }

  size_t count = 0;
  size_t names = 0;
  Require(elf_getshdrnum(elf_.get(), &count) == 0 && elf_getshdrstrndx(elf_.get(), &names) == 0 &&
              (count == 0 || header_.e_shentsize == sizeof(GElf_Shdr)),
          "section table");
  sections_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    Require(gelf_getshdr(elf_getscn(elf_.get(), i), &sections_[i].header) != nullptr, "section");
  }
  NameBudget budget(bytes);
  for (Section& section : sections_) {
    section.name = budget.Spend(String(names, section.header.sh_name));
  }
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
  Elf_Data* entries = Table(*table);
  Elf_Data* indices = table_type == SHT_SYMTAB && large_indices != sections_.end()
                          ? Table(*large_indices)
                          : nullptr;

  std::vector<Symbol> symbols(entries->d_size / sizeof(GElf_Sym));
  NameBudget budget(bytes_);
  for (size_t i = 0; i < symbols.size(); ++i) {
    Symbol& symbol = symbols[i];
    Elf32_Word index = 0;
    Require(
        gelf_getsymshndx(entries, indices, static_cast<int>(i), &symbol.entry, &index) != nullptr,
        "symbol");
    symbol.name = budget.Spend(String(table->header.sh_link, symbol.entry.st_name));
    if (symbol.entry.st_shndx < SHN_LORESERVE) index = symbol.entry.st_shndx;
    Require(index < sections_.size(), "symbol");
    if (index != SHN_UNDEF) symbol.section = &sections_[index];
  }
  return symbols;
}

std::vector<std::string_view> ElfFile::NeededLibraries() const {
  std::vector<std::string_view> needed;
  for (const Section& section : sections_) {
    if (section.header.sh_type != SHT_DYNAMIC) continue;
    Elf_Data* entries = Table(section);
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(entries, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
      if (entry.d_tag == DT_NEEDED)
        needed.push_back(String(section.header.sh_link, entry.d_un.d_val));
    }
  }
  return needed;
}

// Not elf_strptr: its result may be a copy that dies with this object.
std::string_view ElfFile::String(size_t table, size_t offset) const {
  Require(table < sections_.size(), "string table");
  const std::string_view strings = AsText(Data(sections_[table]));
  const size_t end = strings.find('\0', offset);
  Require(end != std::string_view::npos, "name");
  return strings.substr(offset, end - offset);
}

Elf_Data* ElfFile::Table(const Section& section) const {
  Elf_Data* data = elf_getdata(elf_getscn(elf_.get(), &section - sections_.data()), nullptr);
  Require(data != nullptr, "table");
  return data;
}

}  // namespace mycudart::image
