// The shim's exports are fixed when it is built. A program that looks a function up has to find
// what the installed driver has, no more and no less.
#include "loader/loader.h"
#include "shim/linking.h"

namespace mycudart::loader {

// Returned in two registers.
struct LookUp {
  void* handle;
  Dlsym* dlsym;
};

extern "C" LookUp mycudartPrepareDlsym(void* handle, const char* name) {
  static constinit std::atomic<Dlsym*> next{nullptr};
  return {mycudartShimHandleFor != nullptr ? mycudartShimHandleFor(handle, name) : handle,
          Next(next, "dlsym")};
}

}  // namespace mycudart::loader
