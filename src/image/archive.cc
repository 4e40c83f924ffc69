#include "image/archive.h"

#include <ar.h>
#include <libelf.h>

#include <charconv>
#include <memory>

namespace mycudart::image {
namespace {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

// libelf shortens a member that is cut off to what is there, and takes negative sizes.
Bytes MemberAt(Bytes archive, uint64_t offset) {
  const auto header = Read<ar_hdr>(archive, offset, "an archive member's header");
  uint64_t size = 0;
  if (std::from_chars(header.ar_size, std::end(header.ar_size), size).ec != std::errc()) {
    throw Malformed("an archive member has no size");
  }
  return Slice(archive, offset + sizeof header, size, "an archive member");
}

}  // namespace

bool StartsWithArchive(Bytes bytes) { return AsText(bytes).starts_with(ARMAG); }

std::vector<Member> ReadArchive(Bytes archive) {
  if (!StartsWithArchive(archive)) throw Malformed("an archive has the wrong magic number");
  // All sizes are checked first, since libelf looks ahead for the table of long names.
  std::vector<Bytes> contents;
  for (uint64_t offset = SARMAG; offset < archive.size();) {
    const size_t size = contents.emplace_back(MemberAt(archive, offset)).size();
    offset += sizeof(ar_hdr) + size + size % 2;
  }

  elf_version(EV_CURRENT);
  // libelf writes only to files that it is asked to change.
  const ElfHandle whole(elf_memory(const_cast<char*>(archive.data()), archive.size()), elf_end);
  std::vector<Member> members;
  for (const Bytes bytes : contents) {
    const ElfHandle member(whole ? elf_begin(-1, ELF_C_READ_MMAP, whole.get()) : nullptr, elf_end);
    const Elf_Arhdr* header = elf_getarhdr(member.get());
    if (header == nullptr) throw Malformed("an archive member is unreadable");
    const std::string_view name = header->ar_name;
    if (name != "/" && name != "//" && name != "/SYM64/") {
      members.push_back({std::string(name), bytes});
    }
    elf_next(member.get());
  }
  return members;
}

}  // namespace mycudart::image
