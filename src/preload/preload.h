// libmycudart_loader.so, which `mycudart run` preloads. It stands between the program
// and the dynamic linker, for the libraries that the program loads itself:
//
//   dlopen.cc        opening NVIDIA's runtime by any path gives ours, and the driver gives the shim
//   dlsym.cc         looking a function up in the shim gives what the driver has
//   jumps.cc         the jumps that keep every other such call the caller's own
//   imports.cc       a library that needs a function that ours lacks gets an explanation
//   interpose.cc     what a preload does, for a process that opens this library later
//
// All of it may run before this library's constructors.
#pragma once
#include <dlfcn.h>

#include <atomic>
#include <string_view>

#include "dl/libc_dlsym.h"
#include "dl/loaded_object.h"

namespace mycudart::preload {

struct Runtime {
  // It makes no call that would change what dlerror says.
  bool IsPreloaded() const {
    const auto is_it = [this](const dl_phdr_info& object) {
      return std::string_view(object.dlpi_name).ends_with(preloaded_as);
    };
    return FindObject(is_it).has_value();
  }

  int major;
  const char* soname;
  const char* preloaded_as;
  const char* version;  // Of its symbols, which is NVIDIA's soname.
};

inline constexpr Runtime kRuntimes[] = {
    {13, "libmycudart.so.13", "libmycudart_preload.so.13", "libcudart.so.13"},
    {12, "libmycudart.so.12", "libmycudart_preload.so.12", "libcudart.so.12"}};

// The function that one of ours stands in front of. A function-local static would take a lock,
// which a fork or a library's constructor could find held.
template <typename Function>
Function* Next(std::atomic<Function*>& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(LibcDlsym()(RTLD_NEXT, name));
  return known;
}

}  // namespace mycudart::preload
