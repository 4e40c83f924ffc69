// Images that cannot be loaded. The driver loads lazily, so that may show only at their first use.
#include "driver/jit_options.h"
#include "driver/load_failure.h"
#include "driver/streams.h"
#include "layers/caller.h"
#include "layers/diagnostics/libraries.h"
#include "layers/diagnostics/wrappers.h"

namespace mycudart::layers::diagnostics {
namespace {

// A program that tries one image after another must not fill the terminal.
constexpr int kMostMessages = 4;

// In eager mode NVIDIA's runtime loads every image, whether or not the program will use it.
constinit std::atomic<bool> loads_everything{false};

// The program's own call may have asked for no log, so the PTX is compiled again.
std::string GetCompilerLog(const void* image) {
  const OutsideCaptures outside_captures;
  JitOptions jit;
  CUmodule module = nullptr;
  if (below(driver::cuModuleLoadDataEx, &module, image, jit.count(), jit.names(), jit.values())
          .ok()) {
    below(driver::cuModuleUnload, module).IgnoreError();
  }
  return jit.log();
}

// NCCL, for one, has kernels for newer GPUs beside those for this one, and tries them all.
bool IsExpected(const void* image, const char* name) {
  if (name == nullptr) return loads_everything && !FindMapping(image).file.empty();
  return Libraries::Get().HasWorkingNeighbour(image) && IsForSpecificGpus(image);
}

// `image` and `name` may be null.
void Explain(const void* image, const char* name, Status status) {
  static constinit std::atomic<int> messages{0};
  int device = 0;
  driver::cuCtxGetDevice(&device).IgnoreError();
  const LogLevel level =
      IsExpected(image, name) || messages++ >= kMostMessages ? LogLevel::kInfo : LogLevel::kError;
  if (!IsLogged(level)) return;
  LoadFailure failure;
  failure.status = status;
  if (status == cudaErrorInvalidPtx && image != nullptr) failure.jit_log = GetCompilerLog(image);
  Log(level, ExplainLoadFailure(image, name, device, failure));
}

void ExplainLibrary(CUlibrary library, const char* name, Status status) {
  if (loads_everything && name == nullptr) return;
  const std::optional<Source> source = Libraries::Get().TakeToExplain(library);
  if (!source) return;
  Explain(source->HasImage() ? source->image : nullptr, name, status);
}

// Returns `result`, after calling `explain` if it is the fault of the code.
CUresult IfUnloadable(CUresult result, const auto& explain) {
  if (result != CUDA_SUCCESS && IsFaultOfTheCode(result)) [[unlikely]]
    Guarded(explain);
  return result;
}

void WrapImageLoads() {
  constexpr auto kFromMemory = [](auto next, CUmodule* module, const void* image, auto... rest) {
    const CUresult result = next(module, image, rest...);
    if (this_caller == Caller::kRuntime) return result;
    return IfUnloadable(result, [=] { Explain(image, nullptr, result); });
  };
  WrapEach<kLayer>(kFromMemory, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                   driver::cuModuleLoadFatBinary);
  Wrap<kLayer>(driver::cuModuleLoad, [](auto next, CUmodule* module, const char* path) {
    const CUresult result = next(module, path);
    return IfUnloadable(result, [=] { Explain(nullptr, path, result); });
  });

  Wrap<kLayer>(
      driver::cuLibraryLoadData,
      [](auto next, CUlibrary* library, const void* image, CUjit_option* jit, void** jit_values,
         unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
        const CUresult result =
            next(library, image, jit, jit_values, jit_count, options, values, count);
        if (this_caller == Caller::kRuntime) return result;
        if (result == CUDA_SUCCESS) {
          const bool preserved = IsPreserved(options, count);
          Guarded([=] { Libraries::Get().Add(*library, {image, preserved}); });
        }
        return IfUnloadable(result, [=] { Explain(image, nullptr, result); });
      });
  Wrap<kLayer>(driver::cuLibraryLoadFromFile,
               [](auto next, CUlibrary* library, const char* path, auto... options) {
                 const CUresult result = next(library, path, options...);
                 if (result == CUDA_SUCCESS) Guarded([=] { Libraries::Get().Add(*library, {}); });
                 return IfUnloadable(result, [=] { Explain(nullptr, path, result); });
               });
  Wrap<kLayer>(driver::cuLibraryUnload, [](auto next, CUlibrary library) {
    Libraries::Get().Remove(library);
    return next(library);
  });
  Wrap<kLayer>(driver::cuLinkAddData, [](auto next, CUlinkState link, CUjitInputType type,
                                         void* data, auto... rest) {
    const CUresult result = next(link, type, data, rest...);
    if (this_caller == Caller::kRuntime) return result;
    const bool is_image =
        type == CU_JIT_INPUT_CUBIN || type == CU_JIT_INPUT_PTX || type == CU_JIT_INPUT_FATBINARY;
    return IfUnloadable(result, [=] { Explain(is_image ? data : nullptr, nullptr, result); });
  });
}

void WrapFirstUses() {
  Wrap<kLayer>(driver::cuLibraryGetKernel,
               [](auto next, CUkernel* kernel, CUlibrary library, const char* name) {
                 const CUresult result = next(kernel, library, name);
                 if (result == CUDA_SUCCESS) Libraries::Get().NoteWorking(library);
                 return IfUnloadable(result, [=] { ExplainLibrary(library, name, result); });
               });
  Wrap<kLayer>(driver::cuLibraryGetModule, [](auto next, CUmodule* module, CUlibrary library) {
    const CUresult result = next(module, library);
    return IfUnloadable(result, [=] { ExplainLibrary(library, nullptr, result); });
  });
  Wrap<kLayer>(driver::cuKernelGetFunction, [](auto next, CUfunction* function, CUkernel kernel) {
    const CUresult result = next(function, kernel);
    return IfUnloadable(result,
                        [=] { ExplainUnloadable(reinterpret_cast<CUfunction>(kernel), result); });
  });
}

}  // namespace

void ExplainUnloadable(CUfunction kernel, Status status) {
  const KernelRecord* record = FindKernelRecord(kernel);
  if (record != nullptr) ExplainLibrary(LibraryOf(*record), record->name, status);
}

void WrapLoads(bool loads_lazily) {
  loads_everything = !loads_lazily;
  WrapImageLoads();
  WrapFirstUses();
}

}  // namespace mycudart::layers::diagnostics
