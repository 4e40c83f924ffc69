// What a CUDA compiler's static constructors call, once for each source file:
//
//   handle = __cudaRegisterFatBinary(&wrapper);
//   __cudaRegisterFunction(handle, stub, ...);     // for each kernel
//   __cudaRegisterVar(handle, &shadow, ...);       // for each variable
//   __cudaRegisterFatBinaryEnd(handle);
//   atexit([] { __cudaUnregisterFatBinary(handle); });
//
// This runs before main, in programs that may never touch a GPU, so it only records.
#include "layers/interface.h"
#include "runtime/eager.h"
#include "runtime/entry.h"
#include "runtime/narration.h"
#include "runtime/registry.h"
#include "runtime/variable.h"

using namespace mycudart;

namespace {

// These calls have no result. If memory runs out in one, the symbol stays unknown.
void Record(const auto& registration) try {
  registration();
} catch (const std::exception& exception) {
  RecordError(internal::ToError(exception));
}

}  // namespace

MYCUDART_EXPORT void** __cudaRegisterFatBinary(void* wrapper) {
  layers::Attach();  // With the static runtime, this comes before our constructors.
  Narrate(step::FatBinary, wrapper);
  BinaryHandle handle = nullptr;
  Record([&] { handle = RegisterFatBinary(wrapper); });
  return handle;
}

// Not the last word on a fat binary: Flang registers its kernels after this.
MYCUDART_EXPORT void __cudaRegisterFatBinaryEnd(void** /*handle*/) { NoteNewFatBinary(); }

MYCUDART_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  Record([=] { UnregisterFatBinary(handle); });
}

MYCUDART_EXPORT void __cudaRegisterFunction(void** handle, const char* stub, char* /*name_again*/,
                                            const char* name, int /*thread_limit*/, uint3* /*tid*/,
                                            uint3* /*bid*/, dim3* /*block*/, dim3* /*grid*/,
                                            int* /*warp_size*/) {
  Narrate(step::Registration, name);
  Record([=] { RegisterKernel(handle, stub, name); });
}

// `shadow` is the host variable that stands for the device's in calls such as cudaMemcpyToSymbol.
MYCUDART_EXPORT void __cudaRegisterVar(void** handle, char* shadow, char* /*name_again*/,
                                       const char* name, int /*external*/, size_t /*size*/,
                                       int /*constant*/, int /*global*/) {
  Record([=] { RegisterVariable(handle, shadow, name); });
}

MYCUDART_EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char* /*name_again*/,
                                              const char* name, int /*external*/, size_t /*size*/,
                                              int /*constant*/, int /*global*/) {
  Record([=] { RegisterManagedVariable(handle, pointer, name); });
}

// Host code calls this before it uses a __managed__ variable, until it returns non-zero.
MYCUDART_EXPORT char __cudaInitModule(void** handle) {
  return Entry(Args(handle), [=] { return PlaceManagedVariables(handle); }) == cudaSuccess ? 1 : 0;
}
