#include "dryrun/module.h"

#include <cstdlib>

#include "dryrun/memory.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

CUresult LoadModule(CUmodule* handle, const void* data, unsigned count, const CUjit_option* names,
                    void* const* values) {
  Loadable loadable = Examine(data, State().gpus[CurrentContext()->device].architecture);
  Note(image::Name(loadable.code.target));
  WriteLog(loadable.log, count, names, values);
  if (loadable.result != CUDA_SUCCESS) return loadable.result;
  auto* module = Create<Module>(CurrentContext());
  module->code = std::move(loadable.code);
  return Answer(handle, module);
}

CUresult GetFunction(Module& module, const std::string& name, Function** function) {
  if (!module.code.kernels.contains(name)) return CUDA_ERROR_NOT_FOUND;
  void*& part = module.parts[name];
  if (part == nullptr) {
    auto* created = Create<Function>(module.context);
    created->name = name;
    created->module = &module;
    part = created;
  }
  return Answer(function, part);
}

CUresult GetModule(Library& library, CUcontext context, Module** module) {
  const Loadable& loadable = library.on_gpu[context->device];
  if (loadable.result != CUDA_SUCCESS) return loadable.result;
  Module*& loaded = library.modules[context];
  if (loaded == nullptr) {
    loaded = Create<Module>(context);
    loaded->code = loadable.code;
    loaded->library = &library;
  }
  return Answer(module, loaded);
}

// A variable starts as zeros here, whatever its initialiser.
CUresult GetVariable(Library& library, const char* name, bool managed, CUdeviceptr* address,
                     size_t* size) {
  Note(name);
  Module* module = nullptr;
  if (const CUresult result = GetModule(library, CurrentContext(), &module)) return result;
  const auto found = module->code.variables.find(name);
  if (found == module->code.variables.end() || found->second.managed != managed) {
    return CUDA_ERROR_NOT_FOUND;
  }
  void*& part = (managed ? library.parts : module->parts)[name];
  if (part == nullptr) part = Allocate(found->second.size, MemoryKind::kVariable, nullptr);
  Answer(address, part);
  Answer(size, found->second.size);
  return CUDA_SUCCESS;
}

}  // namespace

Module::~Module() {
  if (library != nullptr) library->modules.erase(context);
}

Library::~Library() {
  while (!modules.empty()) Destroy<Module>(modules.begin()->second);
}

CUresult mycudart::dryrun::Resolve(const void* handle, CUcontext context, Function** function) {
  if (const auto* kernel = Find<Kernel>(handle)) {
    Module* module = nullptr;
    if (const CUresult result = GetModule(*kernel->library, context, &module)) return result;
    return GetFunction(*module, kernel->name, function);
  }
  *function = Find<Function>(handle);
  const bool usable = *function != nullptr && (*function)->context == context;
  return usable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  const bool eager = EqualsIgnoreCase(std::getenv("CUDA_MODULE_LOADING") ?: "", "eager");
  return Call(Needs::kInit, [=] {
    return Answer(mode, eager ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* data) {
  return Call(Needs::kContext, [=] { return LoadModule(module, data, 0, nullptr, nullptr); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* data, unsigned count, CUjit_option* names,
                            void** values) {
  return Call(Needs::kContext, [=] { return LoadModule(module, data, count, names, values); });
}

CUresult cuModuleUnload(CUmodule module) {
  return Call(Needs::kContext, [=] { return Destroy<Module>(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return CallOn<Module>(module, [=](Module& found) {
    Note(name);
    return GetFunction(found, name, reinterpret_cast<Function**>(function));
  });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return CallOn<Module>(module,
                        [=](Module& found) { return Answer(count, found.code.kernels.size()); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned room, CUmodule module) {
  return CallOn<Module>(module, [=](Module& found) {
    auto kernel = found.code.kernels.begin();
    for (unsigned i = 0; i < room && kernel != found.code.kernels.end(); ++i, ++kernel)
      GetFunction(found, kernel->first, reinterpret_cast<Function**>(&functions[i]));
    return CUDA_SUCCESS;
  });
}

// As in the real driver, what is wrong with an image comes out only when it is used.
CUresult cuLibraryLoadData(CUlibrary* handle, const void* data, CUjit_option* names, void** values,
                           unsigned count, CUlibraryOption* /*library_names*/,
                           void** /*library_values*/, unsigned /*library_count*/) {
  return Call(Needs::kInit, [=] {
    auto* library = Create<Library>(nullptr);
    for (const Gpu& gpu : State().gpus) {
      const Loadable& loadable = library->on_gpu.emplace_back(Examine(data, gpu.architecture));
      const bool fits = loadable.result != CUDA_ERROR_NO_BINARY_FOR_GPU;
      Note(Concat("[", fits ? image::Name(loadable.code.target) : "nothing", "]"));
      if (!loadable.log.empty()) WriteLog(loadable.log, count, names, values);
    }
    return Answer(handle, library);
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return Call(Needs::kInit, [=] { return Destroy<Library>(library); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  return CallOn<Library>(handle, [=](Library& library) {
    Note(name);
    const Loadable& loadable = library.on_gpu[CurrentContext() ? CurrentContext()->device : 0];
    if (loadable.result != CUDA_SUCCESS) return loadable.result;
    if (!loadable.code.kernels.contains(name)) return CUDA_ERROR_NOT_FOUND;
    void*& part = library.parts[name];
    if (part == nullptr) {
      auto* created = Create<Kernel>(nullptr);
      created->name = name;
      created->library = &library;
      part = created;
    }
    return Answer(kernel, part);
  });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel handle) {
  return CallOn<Kernel>(handle, [=](Kernel& kernel) { return Answer(library, kernel.library); });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return CallOn<Library>(
      library,
      [=](Library& found) {
        return GetModule(found, CurrentContext(), reinterpret_cast<Module**>(module));
      },
      Needs::kContext);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name) {
  return CallOn<Library>(
      library, [=](Library& found) { return GetVariable(found, name, false, address, size); },
      Needs::kContext);
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library,
                             const char* name) {
  return CallOn<Library>(
      library, [=](Library& found) { return GetVariable(found, name, true, address, size); },
      Needs::kContext);
}
