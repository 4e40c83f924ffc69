// The program and the shared libraries in this process.
#pragma once
#include <link.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace mycudart {

// The first object that is wanted. None is unloaded while `wanted` runs.
template <typename Wanted>
std::optional<dl_phdr_info> FindObject(const Wanted& wanted) {
  struct Search {
    const Wanted& wanted;
    std::optional<dl_phdr_info> found;
  } search{wanted, std::nullopt};
  const auto visit = [](dl_phdr_info* object, size_t /*size*/, void* data) {
    Search& state = *static_cast<Search*>(data);
    if (state.wanted(*object)) state.found = *object;
    return state.found ? 1 : 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

inline const char* FileOf(const dl_phdr_info& object) {
  return *object.dlpi_name != '\0' ? object.dlpi_name : program_invocation_name;
}

// From the address to the end of its segment, or 0 if the object has no readable one there.
inline size_t ReadableBytesAt(const dl_phdr_info& object, const void* address) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const size_t offset = reinterpret_cast<uintptr_t>(address) - object.dlpi_addr - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && offset < segment.p_memsz)
      return segment.p_memsz - offset;
  }
  return 0;
}

inline std::optional<dl_phdr_info> FindObjectAt(const void* address) {
  return FindObject([=](const auto& object) { return ReadableBytesAt(object, address) != 0; });
}

inline std::optional<dl_phdr_info> FindObjectNamed(std::string_view file_name) {
  return FindObject([=](const auto& object) { return basename(object.dlpi_name) == file_name; });
}

// What the object with that file name finds under `symbol`, in itself or in what it needs. Null if
// no such object is loaded.
void* FindSymbolIn(std::string_view file_name, const char* symbol);

// Points one of the object's slots for an import to `target`, unless it cannot be written.
void Rebind(const dl_phdr_info& object, void** slot, void* target);

}  // namespace mycudart
