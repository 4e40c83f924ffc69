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

inline bool IsDefaultStream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

namespace internal {
Status LoadFunction(Kernel& kernel, unsigned long long context_id, CUfunction* function);
Status LoadLibraryFunction(Kernel& kernel, CUfunction* function);
}  // namespace internal

// What to launch to run `kernel` on `stream`; to be called after EnsureContext. From the second
// time on, this takes no lock and allocates nothing.
[[gnu::always_inline]] inline Status GetFunction(Kernel& kernel, CUstream stream,
                                                 CUfunction* function) {
  if (CUkernel in_library = kernel.in_library.load(std::memory_order_acquire)) {
    *function = AsFunction(in_library);
    return cudaSuccess;
  }

  // A module's function serves one primary context. Ask whose stream this is rather than try: a
  // failed launch would spoil a capture.
  const KnownContext& current = this_thread.context;
  CUcontext target = current.handle;
  if (!IsDefaultStream(stream)) RETURN_IF_ERROR(driver::cuStreamGetCtx(stream, &target));
  if (!current.primary || target != current.handle) [[unlikely]] {
    return internal::LoadLibraryFunction(kernel, function);
  }

  // A context keeps its handle across a reset, which unloads its modules, but not its id.
  unsigned long long context_id = 0;
  RETURN_IF_ERROR(driver::cuCtxGetId(target, &context_id));
  const Kernel::InModule* cache = kernel.in_module.Get();
  if (cache == nullptr ||
      cache[current.device].context_id.load(std::memory_order_acquire) != context_id) [[unlikely]] {
    return internal::LoadFunction(kernel, context_id, function);
  }
  *function = cache[current.device].function.load(std::memory_order_relaxed);
  return cudaSuccess;
}

// The same for what programs pass as `func`.
inline Status GetFunction(const void* func, CUstream stream, CUfunction* function) {
  if (Kernel* kernel = FindKernel(func)) return GetFunction(*kernel, stream, function);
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
