#include "preload/interpose.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "base/guarded.h"
#include "dl/dynamic_section.h"
#include "dl/libc_dlsym.h"
#include "dl/loaded_object.h"
#include "shim/linking.h"

// Ours, whatever the names without the prefix are bound to. See jumps.cc and imports.cc.
extern "C" [[gnu::visibility("hidden")]] char* mycudart_own_dlerror() noexcept;
extern "C" [[gnu::visibility("hidden")]] void mycudart_own_dlopen();
extern "C" [[gnu::visibility("hidden")]] void mycudart_own_dlsym();

namespace mycudart::preload {
namespace {

constinit std::atomic<bool> is_late{false};

// What a preload would have bound that import to. Null if it is none of ours.
void* ReplacementOf(const char* name) {
  const std::string_view text = name;
  if (text == "dlopen") return reinterpret_cast<void*>(mycudart_own_dlopen);
  if (text == "dlsym") return reinterpret_cast<void*>(mycudart_own_dlsym);
  if (text == "dlerror") return reinterpret_cast<void*>(mycudart_own_dlerror);
  return text.starts_with("cu") && mycudartShimExport != nullptr ? mycudartShimExport(name)
                                                                 : nullptr;
}

// Whether some other library stands in for that function, as a GPU quota's does. It keeps its
// place.
bool IsTaken(const char* name) {
  Dl_info found{};
  if (dladdr(LibcDlsym()(RTLD_DEFAULT, name), &found) == 0) return false;
  const std::string_view file = basename(found.dli_fname);
  return std::ranges::none_of(std::array{"libc.so", "libdl.so", "libcuda.so", "libmycudart"},
                              [&](const char* start) { return file.starts_with(start); });
}

}  // namespace

void InterposeIfLate(const dl_phdr_info& object) {
  if (!is_late) return;
  DynamicSection(object).ForEachSlot([&](const char* name, void** slot) {
    void* replacement = ReplacementOf(name);
    // A weak import may be absent.
    if (replacement != nullptr && *slot != nullptr && !IsTaken(name))
      Rebind(object, slot, replacement);
  });
}

}  // namespace mycudart::preload

void mycudartInterpose() noexcept {
  mycudart::preload::is_late = true;
  mycudart::Guarded([] {
    // The walk holds a lock under which nothing may be looked up.
    std::vector<dl_phdr_info> objects;
    mycudart::FindObject(
        [&](const dl_phdr_info& object) { return objects.push_back(object), false; });
    std::ranges::for_each(objects, mycudart::preload::InterposeIfLate);
  });
  mycudart_own_dlerror();  // It has to find the C library's before there is an error to tell.
}
