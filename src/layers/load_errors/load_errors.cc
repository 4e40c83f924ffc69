#include "layers/load_errors/load_errors.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/guarded.h"
#include "base/loaded_object.h"
#include "base/log.h"
#include "base/mapping.h"
#include "driver/jit_options.h"
#include "driver/load_failure.h"
#include "driver/streams.h"
#include "layers/caller.h"
#include "layers/families.h"
#include "layers/kernels.h"

namespace mycudart::layers::load_errors {
namespace {

constexpr Layer kLayer = Layer::kLoadErrors;

// A program that tries one image after another must not fill the terminal.
constexpr int kMostMessages = 4;

// In eager mode NVIDIA's runtime loads every image, whether or not the program will use it.
constinit std::atomic<bool> loads_everything{false};

// Where a library came from. The driver loads lazily, so it may fail long after.
struct Source {
  const void* image = nullptr;
  bool preserved = false;  // Whether the program has promised to keep the image.
  bool works = false;
  bool explained = false;
};

class Libraries {
 public:
  static Libraries& Get() {
    static auto* const libraries = new Libraries;
    return *libraries;
  }

  void Add(CUlibrary library, Source source) {
    const std::scoped_lock lock(mutex_);
    sources_[library] = source;
  }

  void Remove(CUlibrary library) {
    const std::scoped_lock lock(mutex_);
    sources_.erase(library);
  }

  void NoteWorking(CUlibrary library) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = sources_.find(library); found != sources_.end())
      found->second.works = true;
  }

  // Whether another image of the same program or shared library has been loaded.
  bool HasWorkingNeighbour(const void* image) {
    const auto file = FindObject([=](const auto& o) { return ReadableBytesAt(o, image) != 0; });
    const std::scoped_lock lock(mutex_);
    return file && std::ranges::any_of(sources_, [&](const auto& entry) {
             return entry.second.works && ReadableBytesAt(*file, entry.second.image) != 0;
           });
  }

  // Nothing if it is our runtime's, or has been explained.
  std::optional<Source> TakeToExplain(CUlibrary library) {
    const std::scoped_lock lock(mutex_);
    const auto found = sources_.find(library);
    if (found == sources_.end() || std::exchange(found->second.explained, true)) return {};
    return found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<CUlibrary, Source> sources_;
};

// The program's own call may have asked for no log, so the PTX is compiled again.
std::string GetCompilerLog(const void* image) {
  const OutsideCaptures outside_captures;
  JitOptions jit;
  CUmodule module = nullptr;
  if (driver::cuModuleLoadDataEx.Unwrapped(&module, image, jit.count(), jit.names(), jit.values())
          .ok()) {
    driver::cuModuleUnload.Unwrapped(module).IgnoreError();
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
  const bool still_there = source->preserved || !FindMapping(source->image).file.empty();
  Explain(still_there ? source->image : nullptr, name, status);
}

void ExplainKernel(CUfunction handle, Status status) {
  const KernelRecord* kernel = FindKernelRecord(handle);
  CUlibrary library = nullptr;
  if (kernel != nullptr && kernel->in_library &&
      driver::cuKernelGetLibrary(&library, reinterpret_cast<CUkernel>(handle)).ok()) {
    ExplainLibrary(library, kernel->name, status);
  }
}

// Returns `result`, after calling `explain` if it is the fault of the code.
CUresult IfUnloadable(CUresult result, const auto& explain) {
  if (result != CUDA_SUCCESS && IsFaultOfTheCode(result)) [[unlikely]]
    Guarded(explain);
  return result;
}

void WrapLoads() {
  constexpr auto kFromMemory = [](auto next, CUmodule* module, const void* image, auto... rest) {
    const CUresult result = next(module, image, rest...);
    if (this_caller == Caller::kRuntime) return result;
    return IfUnloadable(result, [=] { Explain(image, nullptr, result); });
  };
  Wrap<kLayer>(driver::cuModuleLoadData, kFromMemory);
  Wrap<kLayer>(driver::cuModuleLoadDataEx, kFromMemory);
  Wrap<kLayer>(driver::cuModuleLoadFatBinary, kFromMemory);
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
          const bool preserved =
              std::ranges::count(std::span(options, count), CU_LIBRARY_BINARY_IS_PRESERVED) != 0;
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
                        [=] { ExplainKernel(reinterpret_cast<CUfunction>(kernel), result); });
  });
  WrapKernelLaunches<kLayer>([](const auto& call, const KernelLaunch& launch) {
    const CUresult result = call();
    return IfUnloadable(result, [&] { ExplainKernel(launch.function, result); });
  });
}

}  // namespace

void Start() {
  CUmoduleLoadingMode mode{};
  loads_everything = driver::cuModuleGetLoadingMode(&mode).ok() && mode == CU_MODULE_EAGER_LOADING;
  WrapLoads();
  WrapFirstUses();
}

}  // namespace mycudart::layers::load_errors
