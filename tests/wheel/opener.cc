// A library that opens the driver by its path, as some frameworks do.
#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] int OpensTheShim(const char* path) {
  void* driver = dlopen(path, RTLD_LAZY);
  return driver != nullptr && dlsym(driver, "mycudartLayers3") != nullptr ? 1 : 0;
}
