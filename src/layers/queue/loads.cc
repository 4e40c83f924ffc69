// Loads, and what they tell of the code behind a kernel.
#include "layers/queue/loads.h"

#include <map>
#include <memory>

#include "base/guarded.h"
#include "base/mapping.h"
#include "driver/architecture.h"
#include "image/graph_hazards.h"
#include "layers/caller.h"
#include "layers/kernels.h"
#include "layers/owners.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

// An image that outlasts its module is read only when a graph needs it, and others as they load.
struct Code {
  const void* lasting_image = nullptr;
  std::optional<image::GraphHazards> hazards;
};

// By module or library, or for our runtime's kernels by fat binary.
class CodeTable {
 public:
  static CodeTable& Get() {
    static auto* const table = new CodeTable;
    return *table;
  }

  void Set(const void* handle, Code code) {
    const std::scoped_lock lock(mutex_);
    loaded_[handle] = std::make_shared<Code>(std::move(code));
  }

  void Remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    loaded_.erase(handle);
  }

  void ForgetRegistered() {
    const std::scoped_lock lock(mutex_);
    registered_.clear();
  }

  // Null if its load was not seen, or was from a file.
  std::shared_ptr<Code> Find(const KernelRecord& kernel) {
    const void* fat_binary = kernel.described ? kernel.fat_binary.load() : nullptr;
    const void* owner = OutermostOwner(kernel.handle);
    const std::scoped_lock lock(mutex_);
    if (fat_binary == nullptr) return loaded_.contains(owner) ? loaded_[owner] : nullptr;
    std::shared_ptr<Code>& code = registered_[fat_binary];
    if (code == nullptr) code = std::make_shared<Code>(Code{fat_binary, std::nullopt});
    return code;
  }

 private:
  Mutex mutex_;
  std::map<const void*, std::shared_ptr<Code>> loaded_;
  std::map<const void*, std::shared_ptr<Code>> registered_;
};

// A library may be loaded before there is a context. GPUs of one machine share a kernel's source.
image::GraphHazards Read(const void* image) {
  int gpu = 0;
  GetArchitecture(std::max(DeviceOf(nullptr), 0), &gpu).IgnoreError();
  return image::FindGraphHazards(FindMapping(image).readable, gpu);
}

// `image` is null for a file.
CUresult NoteLoad(CUresult result, const auto* handle, const void* image, bool lasts = false) {
  if (result != CUDA_SUCCESS) return result;
  Guarded([&] {
    CodeTable::Get().Remove(*handle);
    if (image == nullptr || !SeesAllCalls() || this_caller == Caller::kRuntime) return;
    CodeTable::Get().Set(*handle, lasts ? Code{image, std::nullopt} : Code{nullptr, Read(image)});
  });
  return result;
}

}  // namespace

bool RunsAlikeInGraphs(CUfunction handle) {
  const KernelRecord* kernel = FindKernelRecord(handle);
  const std::shared_ptr<Code> code = kernel != nullptr ? CodeTable::Get().Find(*kernel) : nullptr;
  if (code == nullptr) return false;
  if (!code->hazards) code->hazards = Read(code->lasting_image);
  return !code->hazards->Affect(kernel->name.load());
}

void ForgetRegisteredCode() { CodeTable::Get().ForgetRegistered(); }

// Loading a module waits for its device's kernels. A library is loaded at a kernel's first use.
void WrapLoads() {
  constexpr auto kModule = [](auto next, CUmodule* module, const void* image, auto... options) {
    WaitForDevice("cuModuleLoad", DeviceOf(nullptr));
    return NoteLoad(next(module, image, options...), module, image);
  };
  WrapEach<kQueueLayer>(kModule, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                        driver::cuModuleLoadFatBinary);
  Wrap<kQueueLayer>(driver::cuModuleLoad, [](auto next, CUmodule* module, const char* path) {
    WaitForDevice("cuModuleLoad", DeviceOf(nullptr));
    return NoteLoad(next(module, path), module, nullptr);
  });
  Wrap<kQueueLayer>(driver::cuLibraryLoadFromFile, [](auto next, CUlibrary* library, auto... rest) {
    TheQueue().WaitFor({"cuLibraryLoad", Wait::kInOrder});
    return NoteLoad(next(library, rest...), library, nullptr);
  });
  Wrap<kQueueLayer>(driver::cuLibraryLoadData, [](auto next, CUlibrary* library, const void* image,
                                                  CUjit_option* jit, void** jit_values,
                                                  unsigned jit_count, CUlibraryOption* options,
                                                  void** values, unsigned count) {
    TheQueue().WaitFor({"cuLibraryLoad", Wait::kInOrder});
    const CUresult result =
        next(library, image, jit, jit_values, jit_count, options, values, count);
    return NoteLoad(result, library, image, result == CUDA_SUCCESS && IsPreserved(options, count));
  });
  constexpr auto kUnload = [](auto next, auto code) {
    return ForgetAndCall(
        [=] {
          Guarded([=] { CodeTable::Get().Remove(code); });
          return next(code);
        },
        "unloads");
  };
  WrapEach<kQueueLayer>(kUnload, driver::cuModuleUnload, driver::cuLibraryUnload);
}

}  // namespace mycudart::layers::queue
