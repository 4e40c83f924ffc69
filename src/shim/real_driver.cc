#include "shim/real_driver.h"

#include <dlfcn.h>

#include "dl/libc_dlsym.h"
#include "driver/search.h"

namespace mycudart::shim {
namespace {

// Such a library is an interposer that calls us, and must not be called back.
bool IsAheadOfShim(const link_map* library) {
  while (library != nullptr && !IsShim(library)) library = library->l_next;
  return library != nullptr;
}

}  // namespace

link_map* OpenRealDriver() {
  if (link_map* driver = earlier_driver) return driver;
  for (const std::string& path : driver::FindCandidates()) {
    // Not dlopen, which the loader would lead back here.
    auto* library = static_cast<link_map*>(dlmopen(LM_ID_BASE, path.c_str(), RTLD_LAZY));
    if (library == nullptr) continue;
    if (!IsAheadOfShim(library) && LibcDlsym()(library, "mycudartShimPathFor") == nullptr)
      return library;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace mycudart::shim
