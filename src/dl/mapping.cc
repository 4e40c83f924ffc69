#include "dl/mapping.h"

#include <cinttypes>
#include <cstdio>
#include <memory>

#include "dl/loaded_object.h"

namespace mycudart {
namespace {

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
  const auto* start = static_cast<const char*>(address);
  size_t size = 0;
  const auto holder = FindObject([&](const dl_phdr_info& object) {
    size = ReadableBytesAt(object, address);
    return size != 0;
  });
  if (holder) return {.readable = {start, size}, .file = FileOf(*holder)};
  const auto number = reinterpret_cast<uintptr_t>(address);
  return {.readable = {start, EndOfReadablePages(number) - number}, .file = ""};
}

}  // namespace mycudart
