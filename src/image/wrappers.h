// The wrappers that a host file will register, as they lie in the file.
#pragma once
#include <cstdint>
#include <set>

#include "image/elf_file.h"

namespace mycudart::image {

// The file offsets of the containers that a device link made. Only their wrappers tell them from
// the others. Throws Malformed.
std::set<uint64_t> FindLinkedContainers(const ElfFile& file);

}  // namespace mycudart::image
