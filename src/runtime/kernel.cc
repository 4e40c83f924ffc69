#include "runtime/kernel.h"

#include "driver/contexts.h"
#include "layers/interface.h"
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

// `context` is null for a library's kernel, which belongs to none.
Status DescribeToLayers(const Definition& definition, CUfunction handle, CUcontext context) {
  int device = this_thread.context.device;
  if (context == nullptr) RETURN_IF_ERROR(GetCurrentDevice(&device));
  layers::DescribeKernel({handle, context, definition.name, device,
                          definition.binary->ImageOn(device).c_str(),
                          *definition.binary->handle()});
  return cudaSuccess;
}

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
  Narrate(step::LookUp, name, found->in_library != nullptr);
  RETURN_IF_ERROR(found->in_module != nullptr
                      ? DescribeToLayers(definition, found->in_module, this_thread.context.handle)
                      : DescribeToLayers(definition, AsFunction(found->in_library), nullptr));
  NoteLoaded(kernel, *definition.binary, [&] {
    const std::span on_device(kernel.on_device.GetOrCreate(DeviceCount()), DeviceCount());
    if (found->in_module != nullptr) {
      Kernel::OnDevice& here = on_device[this_thread.context.device];
      here.in_module = found->in_module;
      if (kernel.in_library == nullptr) here.Remember(context_id, found->in_module);
    } else if (kernel.in_library.exchange(found->in_library) == nullptr) {
      // A module's function would not get the attributes that are set from now on.
      for (Kernel::OnDevice& device : on_device) device.context_id = Kernel::OnDevice::kNoContext;
    }
  });
  return cudaSuccess;
}

// A library's kernel can be launched as it is, but the driver then spends 130 ns on this look-up.
Status KeepLibraryFunction(Kernel& kernel, CUkernel in_library, unsigned long long context_id,
                           CUfunction* function) {
  Definition definition;
  RETURN_IF_ERROR(GetDefinition(kernel, &definition));
  const Status status = driver::cuKernelGetFunction(function, in_library);
  if (!status.ok()) {
    definition.binary->ExplainLateFailure(definition.name, status);
    return status;
  }
  RETURN_IF_ERROR(DescribeToLayers(definition, *function, this_thread.context.handle));
  NoteLoaded(kernel, *definition.binary, [&] {
    kernel.on_device.Get()[this_thread.context.device].Remember(context_id, *function);
  });
  return cudaSuccess;
}

bool IsLoadedAs(const Kernel& kernel, CUfunction function, CUkernel in_library) {
  const Kernel::OnDevice* cache = kernel.on_device.Get();
  for (int device = 0; cache != nullptr && device < DeviceCount(); ++device) {
    if (function != nullptr && cache[device].in_module == function) return true;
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

[[gnu::hot]] CUfunction internal::KnownFunction(const Kernel& kernel, CUstream stream,
                                                const KnownContext& known) {
  const Kernel::OnDevice* on_device = kernel.on_device.Get();
  if (on_device == nullptr || !known.primary || !IsUpToDate(known) ||
      !known.own_streams.Contains(stream)) {
    return nullptr;
  }
  const Kernel::OnDevice& here = on_device[known.device];
  // The current context's id tells of a switch through the driver, and also of a reset, which
  // unloads functions but keeps the context's handle.
  unsigned long long context_id = 0;
  return driver::cuCtxGetId(nullptr, &context_id).ok() ? here.FunctionIn(context_id) : nullptr;
}

Status internal::FindFunction(Kernel& kernel, CUstream stream, CUfunction* function) {
  RETURN_IF_ERROR(EnsureContext());
  // A function serves one context, and only those of primary contexts are kept. Ask whose stream
  // this is rather than try: a failed launch would spoil a capture.
  KnownContext& current = this_thread.context;
  CUcontext target = current.handle;
  if (!IsDefaultStream(stream)) RETURN_IF_ERROR(GetStreamContext(stream, &target));
  if (!current.primary || target != current.handle) {
    // It is the stream's GPU that has to have an image, and the current one may be unlike it.
    CUkernel in_library = kernel.in_library;
    if (in_library == nullptr)
      RETURN_IF_ERROR(InContext(target, [&] { return GetLibraryKernel(kernel, &in_library); }));
    *function = AsFunction(in_library);
    return cudaSuccess;
  }
  current.own_streams.Add(stream);

  unsigned long long context_id = 0;
  RETURN_IF_ERROR(driver::cuCtxGetId(target, &context_id));
  const Kernel::OnDevice* on_device = kernel.on_device.Get();
  *function = on_device != nullptr ? on_device[current.device].FunctionIn(context_id) : nullptr;
  if (*function != nullptr) return cudaSuccess;

  Found found{.in_library = kernel.in_library};
  if (found.in_library == nullptr)
    RETURN_IF_ERROR(Find(kernel, FatBinary::Form::kAny, context_id, &found));
  *function = found.in_module;
  return *function != nullptr ? cudaSuccess
                              : KeepLibraryFunction(kernel, found.in_library, context_id, function);
}

Status LoadKernel(const void* func, Loaded* loaded) {
  RETURN_IF_ERROR(GetFunction(func, nullptr, &loaded->function));
  const Kernel* registered = FindKernel(func);
  loaded->in_library = registered != nullptr ? registered->in_library.load()
                                             : reinterpret_cast<CUkernel>(loaded->function);
  if (loaded->in_library == nullptr) return cudaSuccess;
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
