#include "image/device_code.h"

#include <algorithm>
#include <set>

#include "image/archive.h"
#include "image/bare_image.h"
#include "image/wrappers.h"
#include "ptx/outline.h"

namespace mycudart::image {
namespace {

// Containers follow one another, with zeros between them if a linker aligned them.
void AddContainers(Bytes bytes, uint64_t offset_in_file, Role role, DeviceCode& code) {
  for (size_t at = 0; (at = AsText(bytes).find_first_not_of('\0', at)) != std::string_view::npos;) {
    const Bytes rest = bytes.subspan(at);
    code.fat_binaries.push_back({role, {}, offset_in_file + at, ReadContainer(rest)});
    at += ContainerSize(rest);
  }
}

Format FormatOf(const ElfFile& elf) {
  if (elf.header().e_type == ET_REL) return Format::kObject;
  // A position-independent executable has a shared library's type.
  const bool program = elf.header().e_type == ET_EXEC ||
                       std::ranges::count(elf.sections(), ".interp", &ElfFile::Section::name) != 0;
  return program ? Format::kExecutable : Format::kSharedLibrary;
}

DeviceCode ReadHostFile(const ElfFile& elf, size_t file_size) {
  if (elf.sections().empty()) throw Malformed("its section table has been removed");
  DeviceCode code;
  code.format = FormatOf(elf);
  if (code.format != Format::kObject) code.linkage = ReadLinkage(elf);
  size_t unread = file_size;
  for (const ElfFile::Section& section : elf.sections()) {
    const bool relocatable = section.name == "__nv_relfatbin";
    if (!relocatable && section.name != ".nv_fatbin") continue;
    const Bytes data = elf.Data(section);
    if (data.size() > unread) throw Malformed("its sections overlap");
    unread -= data.size();
    AddContainers(data, section.header.sh_offset, relocatable ? Role::kRelocatable : Role::kWhole,
                  code);
  }
  if (code.fat_binaries.empty()) return code;
  const std::set<uint64_t> linked = FindLinkedContainers(elf);
  for (FatBinary& fat_binary : code.fat_binaries) {
    if (linked.contains(fat_binary.offset)) fat_binary.role = Role::kLinked;
  }
  return code;
}

DeviceCode OneImage(Format format, const Entry& entry) {
  return {format, std::nullopt, {{Role::kWhole, {}, 0, {entry}}}};
}

// Anything but an archive.
DeviceCode ReadSingleFile(Bytes file) {
  if (AsText(file).starts_with(ELFMAG)) {
    const auto header = Read<Elf64_Ehdr>(file, 0, "the ELF header");
    if (header.e_ident[EI_CLASS] == ELFCLASS32 || header.e_ident[EI_DATA] == ELFDATA2MSB) return {};
    if (header.e_machine == EM_CUDA) return OneImage(Format::kCubin, DescribeCubin(file));
    return ReadHostFile(ElfFile(file), file.size());
  }
  if (StartsWithContainer(file)) {
    DeviceCode code;
    code.format = Format::kFatBinary;
    AddContainers(file, 0, Role::kWhole, code);
    return code;
  }
  return StartsWithPtx(file) ? OneImage(Format::kPtx, DescribePtx(file)) : DeviceCode{};
}

}  // namespace

DeviceCode ReadDeviceCode(Bytes file) {
  if (!StartsWithArchive(file)) return ReadSingleFile(file);
  DeviceCode code;
  code.format = Format::kArchive;
  for (const Member& member : ReadArchive(file)) {
    try {
      DeviceCode inner = ReadSingleFile(member.bytes);
      for (FatBinary& fat_binary : inner.fat_binaries) {
        fat_binary.member = member.name;
        fat_binary.offset += member.bytes.data() - file.data();
        code.fat_binaries.push_back(std::move(fat_binary));
      }
    } catch (const Malformed& damage) {
      throw Malformed(Concat("in ", member.name, ", ", damage.what()));
    }
  }
  return code;
}

bool MayHoldDeviceCode(Bytes head) {
  const std::string_view text = AsText(head);
  if (text.starts_with(ELFMAG) || StartsWithArchive(head) || StartsWithContainer(head) ||
      StartsWithPtx(head)) {
    return true;
  }
  // PTX may begin with more comments than `head` has room for.
  const std::string_view token = ptx::FirstToken(text);
  return token.data() + token.size() == text.data() + text.size() &&
         text.find('\0') == std::string_view::npos;
}

std::vector<Container> FindKeptAsData(Bytes file, const DeviceCode& code) {
  if (code.format == Format::kUnknown || code.format == Format::kCubin ||
      code.format == Format::kPtx)
    return {};
  std::set<uint64_t> listed;
  for (const FatBinary& fat_binary : code.fat_binaries) listed.insert(fat_binary.offset);
  // The magic number, the version and the header's size.
  const std::string start = WriteContainer(std::span<const Bytes>()).substr(0, 8);
  std::vector<Container> kept;
  for (Bytes rest = file;;) {
    const void* found = memmem(rest.data(), rest.size(), start.data(), start.size());
    if (found == nullptr) return kept;
    const size_t offset = static_cast<const char*>(found) - file.data();
    rest = file.subspan(offset);
    try {
      Container images = listed.contains(offset) ? Container() : ReadContainer(rest);
      if (!images.empty()) kept.push_back(std::move(images));
      rest = rest.subspan(ContainerSize(rest));
    } catch (const Malformed&) {
      rest = rest.subspan(start.size());  // Other data that happens to have those bytes.
    }
  }
}

}  // namespace mycudart::image
