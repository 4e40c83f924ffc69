// A trace has to put the shim in place before any library opens the driver. cuBLAS does that in its
// constructor, which runs ahead of ours even if we are preloaded.
#include <dlfcn.h>
#include <unistd.h>

#include "layers/interface.h"

// The C library's start-up code in each program and library calls this, if anything defines it,
// just before that object's constructors. It is there for gprof, whose own takes precedence.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  if (environ != nullptr) mycudart::layers::Attach();  // The C library may not have started yet.
  // This hides the loader's function of the same name. See preload/imports.cc.
  if (void* loaders = dlsym(RTLD_DEFAULT, "mycudartBeforeConstructors")) {
    reinterpret_cast<void (*)(const void*)>(loaders)(__builtin_return_address(0));
  } else {
    dlerror();  // The program must not find the error of a look-up of ours.
  }
}
