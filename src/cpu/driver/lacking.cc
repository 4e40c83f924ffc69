// Each function that the toolkit declares gets a weak definition here, which a real one replaces.
// Libraries such as cuda.core do not start unless a driver has them all.
#include "cpu/driver/lacking.h"

#include "cpu/driver/machine.h"

#define EXPORT(name, stream)                                                              \
  extern "C" [[gnu::weak, gnu::section("refusals")]] CUresult Refuse_##name() asm(#name); \
  CUresult Refuse_##name() { return mycudart::standin::Lacks(#name); }
#include "shim_exports.inc"
#undef EXPORT

// The linker defines these for any section.
extern const char kFirstRefusal[] asm("__start_refusals");
extern const char kEndOfRefusals[] asm("__stop_refusals");

bool mycudart::standin::IsOnlyRefused(const void* function) {
  return function >= kFirstRefusal && function < kEndOfRefusals;
}
