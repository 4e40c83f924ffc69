#include "cpu/driver/module.h"

#include <cstdlib>

#include "base/guarded.h"
#include "base/log.h"
#include "cpu/driver/memory.h"
#include "cpu/driver/stream.h"
#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

CUresult Explain(const Loadable& loadable) {
  if (Executes() && !loadable.log.empty())
    SayOnce(Concat("a module cannot be loaded: ", Printable(loadable.log)));
  return loadable.result;
}

// A library's managed variable is the same in all contexts. It starts as zeros in a dry run.
cpu::Program::Home PlaceVariable(Module& module, const std::string& key, size_t size,
                                 size_t alignment, bool is_managed) {
  void*& part =
      (is_managed && module.library != nullptr ? module.library->parts : module.parts)[key];
  if (part != nullptr) return {Find<Allocation>(part)->region, false};
  const Allocation* allocation = Allocate(
      std::max<size_t>(size, 1), is_managed ? MemoryKind::kManagedVariable : MemoryKind::kVariable,
      module.context->device, nullptr, std::max<size_t>(alignment, 256));
  if (allocation == nullptr) throw std::bad_alloc();
  part = Pointer(allocation->region.address);
  return {allocation->region, true};
}

Module* CreateModule(Code code, CUcontext context, Library* library) {
  auto* module = Create<Module>(context);
  module->code = std::move(code);
  module->library = library;
  if (module->code.ptx == nullptr) return module;
  size_t count = 0;  // Linked modules may have variables of the same name.
  module->program.emplace(module->code.ptx, [&](const ptx::Variable& variable) {
    cpu::Program::Home home = PlaceVariable(*module, Concat(++count), variable.size,
                                            variable.alignment, variable.is_managed);
    if (variable.space == ptx::Space::kConst) {
      home.region.is_constant = true;
      home.region.is_writable = false;
      cpu::DeviceMemory().Add(home.region);
    }
    return home;
  });
  return module;
}

CUresult LoadModule(CUmodule* handle, const void* data, unsigned count, const CUjit_option* names,
                    void* const* values) {
  Loadable loadable = Examine(data, State().gpus[CurrentContext()->device].architecture);
  Note(image::Name(loadable.code.target));
  WriteLog(loadable.log, count, names, values);
  if (loadable.result != CUDA_SUCCESS) return Explain(loadable);
  return Answer(handle, CreateModule(std::move(loadable.code), CurrentContext(), nullptr));
}

// As in the real driver, what is wrong with an image comes out only when it is used.
CUresult LoadLibrary(CUlibrary* handle, const void* data, unsigned count, const CUjit_option* names,
                     void* const* values) {
  if (handle == nullptr || data == nullptr) return CUDA_ERROR_INVALID_VALUE;
  auto* library = Create<Library>(nullptr);
  for (const Gpu& gpu : State().gpus) {
    const Loadable& loadable = library->on_gpu.emplace_back(Examine(data, gpu.architecture));
    const bool fits = loadable.result != CUDA_ERROR_NO_BINARY_FOR_GPU;
    Note(Concat("[", fits ? image::Name(loadable.code.target) : "nothing", "]"));
    if (!loadable.log.empty()) WriteLog(loadable.log, count, names, values);
  }
  return Answer(handle, library);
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
  if (loadable.result != CUDA_SUCCESS) return Explain(loadable);
  if (!library.modules.contains(context))
    library.modules.emplace(context, CreateModule(loadable.code, context, &library));
  return Answer(module, library.modules[context]);
}

CUresult GetVariable(Module& module, const char* name, std::optional<bool> is_managed,
                     CUdeviceptr* address, size_t* size) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Note(name);
  const auto found = module.code.variables.find(name);
  if (found == module.code.variables.end()) return CUDA_ERROR_NOT_FOUND;
  const Code::Variable& variable = found->second;
  if (is_managed && variable.managed != *is_managed) return CUDA_ERROR_NOT_FOUND;
  Answer(address,
         module.program
             ? module.program->AddressOf(*module.code.ptx->Find(name))
             : PlaceVariable(module, name, variable.size, 1, variable.managed).region.address);
  Answer(size, variable.size);
  return CUDA_SUCCESS;
}

CUresult GetVariable(Library& library, const char* name, bool is_managed, CUdeviceptr* address,
                     size_t* size) {
  Module* module = nullptr;
  RETURN_IF_FAILED(GetModule(library, CurrentContext(), &module));
  return GetVariable(*module, name, is_managed, address, size);
}

const Loadable& OnCurrentDevice(const Library& library) {
  return library.on_gpu[CurrentContext() != nullptr ? CurrentContext()->device : 0];
}

Kernel* GetKernel(Library& library, const std::string& name) {
  void*& part = library.parts[name];
  if (part == nullptr) {
    auto* created = Create<Kernel>(nullptr);
    created->name = name;
    created->library = &library;
    part = created;
  }
  return static_cast<Kernel*>(part);
}

}  // namespace

Parts::~Parts() {
  for (const auto& [name, handle] : handles_) {
    // Kernels that are still to run may use a variable.
    if (const auto* variable = Find<Allocation>(handle); variable != nullptr && Executes()) {
      for (Gpu& gpu : State().gpus)
        Guarded([&] { KeepUntilDone(variable->reachable, &gpu.primary); });
    }
    Destroy<Object>(handle);
  }
}

Kernel* Function::Origin() const {
  return module->library != nullptr ? GetKernel(*module->library, name) : nullptr;
}

Module::~Module() {
  if (library != nullptr) library->modules.erase(context);
}

Library::~Library() {
  while (!modules.empty()) Destroy<Module>(modules.begin()->second);
}

CUresult mycudart::standin::Resolve(const void* handle, CUcontext context, Function** function) {
  if (const auto* kernel = Find<Kernel>(handle)) {
    Module* module = nullptr;
    RETURN_IF_FAILED(GetModule(*kernel->library, context, &module));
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

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* data) {
  return cuModuleLoadData(module, data);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return Call(Needs::kContext, [=] {
    const std::optional<std::string> data = ReadImageFile(path);
    return data ? LoadModule(module, data->c_str(), 0, nullptr, nullptr)
                : CUDA_ERROR_FILE_NOT_FOUND;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  return CallOn<Module>(handle, [=](Module& module) {
    return GetVariable(module, name, std::nullopt, address, size);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return Call(Needs::kContext, [=] { return Destroy<Module>(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return CallOn<Module>(module, [=](Module& found) {
    if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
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

CUresult cuLibraryLoadData(CUlibrary* handle, const void* data, CUjit_option* names, void** values,
                           unsigned count, CUlibraryOption* /*library_names*/,
                           void** /*library_values*/, unsigned /*library_count*/) {
  return Call(Needs::kInit, [=] { return LoadLibrary(handle, data, count, names, values); });
}

CUresult cuLibraryLoadFromFile(CUlibrary* handle, const char* path, CUjit_option* names,
                               void** values, unsigned count, CUlibraryOption* /*library_names*/,
                               void** /*library_values*/, unsigned /*library_count*/) {
  return Call(Needs::kInit, [=] {
    const std::optional<std::string> data = ReadImageFile(path);
    return data ? LoadLibrary(handle, data->c_str(), count, names, values)
                : CUDA_ERROR_FILE_NOT_FOUND;
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return Call(Needs::kInit, [=] { return Destroy<Library>(library); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  return CallOn<Library>(handle, [=](Library& library) {
    if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
    Note(name);
    const Loadable& loadable = OnCurrentDevice(library);
    if (loadable.result != CUDA_SUCCESS) return Explain(loadable);
    if (!loadable.code.kernels.contains(name)) return CUDA_ERROR_NOT_FOUND;
    return Answer(kernel, GetKernel(library, name));
  });
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary handle) {
  return CallOn<Library>(handle, [=](Library& library) {
    const Loadable& loadable = OnCurrentDevice(library);
    RETURN_IF_FAILED(loadable.result);
    return Answer(count, loadable.code.kernels.size());
  });
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned room, CUlibrary handle) {
  return CallOn<Library>(handle, [=](Library& library) {
    const auto& all = OnCurrentDevice(library).code.kernels;
    if (kernels == nullptr) return CUDA_ERROR_INVALID_VALUE;
    auto kernel = all.begin();
    for (unsigned i = 0; i < room && kernel != all.end(); ++i, ++kernel)
      Answer(&kernels[i], GetKernel(library, kernel->first));
    return CUDA_SUCCESS;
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

// No function has one address on all devices, as the device's attributes say.
CUresult cuLibraryGetUnifiedFunction(void** /*address*/, CUlibrary library, const char* /*name*/) {
  return CallOn<Library>(library, [](Library&) { return CUDA_ERROR_INVALID_VALUE; });
}
