// The shim's exports are fixed when it is built. A program that looks a function up has to find
// what the installed driver has, no more and no less.
#include "preload/preload.h"
#include "shim/linking.h"

namespace mycudart::preload {
namespace {

// Nsight Compute has a dlopen behind ours, which gives the program its own library in place of the
// driver. It takes that to be the one with the first dlopen, and so gives ours.
void* MeantHandle(void* handle) {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT ||
      static_cast<link_map*>(handle)->l_ld != _DYNAMIC) {
    return handle;
  }
  Dl_info next{};
  dladdr(LibcDlsym()(RTLD_NEXT, "dlopen"), &next);
  return dlmopen(LM_ID_BASE, next.dli_fname, RTLD_LAZY | RTLD_NOLOAD) ?: handle;
}

}  // namespace

// Returned in two registers.
struct LookUp {
  void* handle;
  Dlsym* dlsym;
};

extern "C" LookUp mycudartPrepareDlsym(void* handle, const char* name) {
  static constinit std::atomic<Dlsym*> next{nullptr};
  handle = MeantHandle(handle);
  return {mycudartShimHandleFor != nullptr ? mycudartShimHandleFor(handle, name) : handle,
          Next(next, "dlsym")};
}

}  // namespace mycudart::preload
