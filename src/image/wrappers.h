// The wrappers that a host file will register, as they lie in the file.
#pragma once
#include <cstdint>
#include <set>

#include "image/elf_file.h"

namespace mycudart::image {

// What a compiler passes to __cudaRegisterFatBinary.
struct WrapperLayout {
  static constexpr uint32_t kMagic = 0x466243B1;
  static constexpr uint32_t kPlain = 1;
  static constexpr uint32_t kLinked = 2;  // By the device linker.

  uint32_t magic;
  uint32_t version;
  uint64_t container;
  uint64_t objects;  // If it is linked; else a file name.
};

inline bool StartsWithWrapper(Bytes bytes) {
  return AsText(bytes).starts_with(AsText(BytesOf(WrapperLayout::kMagic)));
}

// The file offsets of the containers that a device link made. Only their wrappers tell them from
// the others. Throws Malformed.
std::set<uint64_t> FindLinkedContainers(const ElfFile& file);

}  // namespace mycudart::image
