#include "loader/interpose.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "base/dynamic_section.h"
#include "base/loaded_object.h"

// Ours, whatever the names without the prefix are bound to. See jumps_x86_64.cc and imports.cc.
extern "C" [[gnu::visibility("hidden")]] char* mycudart_own_dlerror() noexcept;
extern "C" [[gnu::visibility("hidden")]] void mycudart_own_dlopen();
extern "C" [[gnu::visibility("hidden")]] void mycudart_own_dlsym();

namespace mycudart::loader {
namespace {

constinit std::atomic<bool> is_late{false};

// The dynamic linker has protected the whole pages of that segment.
bool IsReadOnly(const dl_phdr_info& object, uintptr_t page, uintptr_t page_size) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const uintptr_t start = object.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO)
      return page + page_size > start && page + page_size <= start + segment.p_memsz;
  }
  return false;
}

void Rebind(const dl_phdr_info& object, std::string_view name, auto* function) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  DynamicSection(object).ForEachSlot(name, [&](void** slot) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(slot) / page_size * page_size;
    const bool is_read_only = IsReadOnly(object, page, page_size);
    if (is_read_only &&
        mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0)
      return;
    std::atomic_ref(*slot).store(reinterpret_cast<void*>(function));
    if (is_read_only) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
  });
}

}  // namespace

void InterposeIfLate(const dl_phdr_info& object) {
  if (!is_late) return;
  Rebind(object, "dlopen", mycudart_own_dlopen);
  Rebind(object, "dlsym", mycudart_own_dlsym);
  Rebind(object, "dlerror", mycudart_own_dlerror);
}

}  // namespace mycudart::loader

void mycudartInterpose() noexcept {
  mycudart::loader::is_late = true;
  mycudart::FindObject([](const dl_phdr_info& object) {
    mycudart::loader::InterposeIfLate(object);
    return false;
  });
}
