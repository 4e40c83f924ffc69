// From a registered kernel to the driver's handle for it.
#pragma once
#include "runtime/context.h"
#include "runtime/registry.h"

namespace mycudart {

// The kernel in its fat binary's library: one handle for all contexts. Needs no context.
Status GetLibraryKernel(Kernel& kernel, CUkernel* handle);

// The same for what programs pass as `func`: a stub's address, or else a handle already.
Status GetLibraryKernel(const void* func, CUkernel* handle);

// The driver's launch and occupancy calls take a library's kernel in place of a function.
inline CUfunction AsFunction(CUkernel kernel) { return reinterpret_cast<CUfunction>(kernel); }

namespace internal {

// What GetFunction has found before, or null. It takes no lock, allocates nothing, and asks the
// driver one thing.
CUfunction KnownFunction(const Kernel& kernel, CUstream stream, const KnownContext& known);

Status FindFunction(Kernel& kernel, CUstream stream, CUfunction* function);

}  // namespace internal

// What to launch to run `kernel` on `stream`. Makes a context current if the thread has none, and
// loads the kernel if need be.
inline Status GetFunction(Kernel& kernel, CUstream stream, CUfunction* function) {
  *function = internal::KnownFunction(kernel, stream, this_thread.context);
  return *function != nullptr ? cudaSuccess : internal::FindFunction(kernel, stream, function);
}

// The same for what programs pass as `func`.
inline Status GetFunction(const void* func, CUstream stream, CUfunction* function) {
  if (Kernel* kernel = FindKernel(func)) return GetFunction(*kernel, stream, function);
  RETURN_IF_ERROR(EnsureContext());
  *function = static_cast<CUfunction>(const_cast<void*>(func));
  return func != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

// A kernel that is loaded in the current context.
struct Loaded {
  CUfunction function = nullptr;
  CUkernel in_library = nullptr;  // Null while it is only in a module.
};

// For the calls that need a real function. `func` is a stub's address or a library's kernel.
Status LoadKernel(const void* func, Loaded* loaded);

// The way back, from what a graph's node holds. `in_library` may be null.
Status FindStub(CUfunction function, CUkernel in_library, const void** stub);

}  // namespace mycudart
