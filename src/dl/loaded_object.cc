#include "dl/loaded_object.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace mycudart {
namespace {

// The dynamic linker has protected the whole pages of that segment.
bool IsReadOnly(const dl_phdr_info& object, uintptr_t page, uintptr_t page_size) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const uintptr_t start = object.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO)
      return page + page_size > start && page + page_size <= start + segment.p_memsz;
  }
  return false;
}

}  // namespace

void* FindSymbolIn(std::string_view file_name, const char* symbol) {
  const std::optional<dl_phdr_info> object = FindObjectNamed(file_name);
  if (!object) return nullptr;
  // It is never closed, so that the symbol stays.
  void* library = dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  dlerror();  // The program must not find the error of a look-up of ours.
  return address;
}

void Rebind(const dl_phdr_info& object, void** slot, void* target) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = reinterpret_cast<uintptr_t>(slot) / page_size * page_size;
  const bool is_read_only = IsReadOnly(object, page, page_size);
  if (is_read_only &&
      mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return;
  std::atomic_ref(*slot).store(target);
  if (is_read_only) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
}

}  // namespace mycudart
