// Python's mycudart.enable(), and a trace that is set up by variables, open this library in a
// process that is running. There it comes behind the C library, whose dlopen, dlsym and dlerror
// would win, and the shim may come behind the driver. So it rebinds each object's imports of those.
#pragma once
#include <link.h>

// For the objects that are loaded, and from then on for each new one.
extern "C" [[gnu::visibility("default")]] void mycudartInterpose() noexcept;

namespace mycudart::preload {

// For an object that has been relocated. It does nothing if this library was preloaded.
void InterposeIfLate(const dl_phdr_info& object);

}  // namespace mycudart::preload
