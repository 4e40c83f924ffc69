// Our shared libraries carry libgcc's unwinder inside them, so that they bring no libgcc_s into a
// process. That takes these two things.
#include <dlfcn.h>
#include <unwind.h>

#include "dl/loaded_object.h"

namespace {

#ifdef DLFO_STRUCT_HAS_EH_DBASE
constinit decltype(&_dl_find_object) find_in_libc = nullptr;
#endif

// The unwinder fills in a table when it first runs. pthread_cancel and the program's own exceptions
// start in another copy of it, and ours would abort if it were then asked about one of our frames.
[[gnu::constructor(101)]] void PrepareUnwinder() {
#ifdef DLFO_STRUCT_HAS_EH_DBASE
  find_in_libc = reinterpret_cast<decltype(find_in_libc)>(
      dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35"));
  if (find_in_libc == nullptr)
    dlerror();  // The program must not find the error of a look-up of ours.
#endif
  _Unwind_Backtrace([](_Unwind_Context* /*frame*/, void* /*data*/) { return _URC_END_OF_STACK; },
                    nullptr);
}

}  // namespace

#ifdef DLFO_STRUCT_HAS_EH_DBASE
// The unwinder calls this to find a function's tables. glibc has it only since 2.35.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  using namespace mycudart;
  if (find_in_libc != nullptr) return find_in_libc(address, result);
  const auto object =
      FindObject([=](const auto& some) { return ReadableBytesAt(some, address) != 0; });
  if (!object) return -1;
  *result = {};
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type == PT_GNU_EH_FRAME)
      result->dlfo_eh_frame = reinterpret_cast<void*>(object->dlpi_addr + segment.p_vaddr);
  }
  return 0;
}
#endif
