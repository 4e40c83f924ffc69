#include "runtime/mapping.h"

#include <link.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <span>

namespace mycudart {
namespace {

struct Search {
  uintptr_t address = 0;
  uintptr_t end = 0;
  const char* file = nullptr;
};

int SearchObject(dl_phdr_info* object, size_t /*size*/, void* data) {
  Search& search = *static_cast<Search*>(data);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
        search.address - start < segment.p_memsz) {
      search.end = start + segment.p_memsz;
      search.file = *object->dlpi_name != '\0' ? object->dlpi_name : program_invocation_name;
      return 1;
    }
  }
  return 0;
}

// For code that a program made or read at run time. Much slower than asking the dynamic linker.
uintptr_t EndOfReadablePages(uintptr_t address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  uintptr_t reach = address;
  uintptr_t start = 0;
  uintptr_t end = 0;
  char read = 0;
  constexpr const char* kLine = "%" SCNxPTR "-%" SCNxPTR " %c%*[^\n]";
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote the numbers.
  while (maps && std::fscanf(maps.get(), kLine, &start, &end, &read) == 3) {
    if (start <= reach && reach < end && read == 'r') reach = end;
  }
  return reach;
}

}  // namespace

Mapping FindMapping(const void* address) {
  Search search{.address = reinterpret_cast<uintptr_t>(address)};
  if (dl_iterate_phdr(SearchObject, &search) == 0) search.end = EndOfReadablePages(search.address);
  return {.readable = {static_cast<const char*>(address), search.end - search.address},
          .file = search.file != nullptr ? search.file : ""};
}

}  // namespace mycudart
