#include "runtime/kernel.h"

#include "runtime/device.h"
#include "runtime/fat_binary.h"
#include "runtime/narration.h"

namespace mycudart {
namespace {

// One of the two is set.
struct Found {
  CUfunction in_module = nullptr;
  CUkernel in_library = nullptr;
};

// Keeps what it finds in `kernel`. `context_id` matters only for Form::kAny.
Status Find(Kernel& kernel, FatBinary::Form form, unsigned long long context_id, Found* found) {
  Definition definition;
  RETURN_IF_ERROR(GetDefinition(kernel, &definition));
  const char* name = definition.name;
  RETURN_IF_ERROR(definition.binary->Find(name, form, [&](FatBinary::Code code) {
    *found = {};
    return code.module != nullptr
               ? driver::cuModuleGetFunction(&found->in_module, code.module, name)
               : driver::cuLibraryGetKernel(&found->in_library, code.library, name);
  }));
  if (IsNarrating()) narrate::LookUp(name, found->in_library != nullptr);
  NoteLoaded(kernel, *definition.binary, [&] {
    if (found->in_library != nullptr) {
      kernel.in_library = found->in_library;
      return;
    }
    Kernel::InModule& cache =
        kernel.in_module.GetOrCreate(DeviceCount())[this_thread.context.device];
    cache.function.store(found->in_module, std::memory_order_relaxed);
    cache.context_id.store(context_id, std::memory_order_release);
  });
  return cudaSuccess;
}

bool IsLoadedAs(const Kernel& kernel, CUfunction function, CUkernel in_library) {
  const Kernel::InModule* cache = kernel.in_module.Get();
  for (int device = 0; cache != nullptr && device < DeviceCount(); ++device) {
    if (function != nullptr && cache[device].function == function) return true;
  }
  CUkernel own = kernel.in_library;
  if (own == nullptr || in_library != nullptr) return own != nullptr && own == in_library;
  CUfunction here = nullptr;
  return driver::cuKernelGetFunction(&here, own).ok() && here == function;
}

}  // namespace

Status GetLibraryKernel(Kernel& kernel, CUkernel* handle) {
  Found found{.in_library = kernel.in_library.load(std::memory_order_acquire)};
  if (found.in_library == nullptr)
    RETURN_IF_ERROR(Find(kernel, FatBinary::Form::kLibrary, 0, &found));
  *handle = found.in_library;
  return cudaSuccess;
}

Status GetLibraryKernel(const void* func, CUkernel* handle) {
  if (Kernel* kernel = FindKernel(func)) return GetLibraryKernel(*kernel, handle);
  *handle = static_cast<CUkernel>(const_cast<void*>(func));
  return func != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

Status internal::LoadFunction(Kernel& kernel, unsigned long long context_id, CUfunction* function) {
  Found found;
  RETURN_IF_ERROR(Find(kernel, FatBinary::Form::kAny, context_id, &found));
  *function = found.in_library != nullptr ? AsFunction(found.in_library) : found.in_module;
  return cudaSuccess;
}

Status internal::LoadLibraryFunction(Kernel& kernel, CUfunction* function) {
  CUkernel handle = nullptr;
  RETURN_IF_ERROR(GetLibraryKernel(kernel, &handle));
  *function = AsFunction(handle);
  return cudaSuccess;
}

Status LoadKernel(const void* func, Loaded* loaded) {
  RETURN_IF_ERROR(GetFunction(func, nullptr, &loaded->function));
  const Kernel* registered = FindKernel(func);
  if (registered != nullptr && loaded->function != AsFunction(registered->in_library))
    return cudaSuccess;
  loaded->in_library = reinterpret_cast<CUkernel>(loaded->function);
  return driver::cuKernelGetFunction(&loaded->function, loaded->in_library);
}

Status FindStub(CUfunction function, CUkernel in_library, const void** stub) {
  const char* name = nullptr;
  RETURN_IF_ERROR(function != nullptr ? driver::cuFuncGetName(&name, function)
                                      : driver::cuKernelGetName(&name, in_library));
  for (const Kernel* kernel : LoadedKernelsNamed(name)) {
    if (IsLoadedAs(*kernel, function, in_library)) {
      *stub = kernel->address;
      return cudaSuccess;
    }
  }
  return cudaErrorInvalidDeviceFunction;
}

}  // namespace mycudart
