#include "layers/code.h"

#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "base/guarded.h"
#include "base/mutex.h"
#include "base/short_file.h"
#include "dl/mapping.h"
#include "driver/architecture.h"
#include "layers/caller.h"
#include "layers/families.h"
#include "layers/owners.h"

namespace mycudart::layers {
namespace {

// An image that outlasts its module is read only when it is asked about, and others as they load.
struct Code {
  const void* lasting_image = nullptr;
  std::shared_ptr<const image::KernelUses> uses;
};

// By module or library, or for our runtime's kernels by fat binary.
class CodeTable {
 public:
  static CodeTable& Get() {
    static auto* const table = new CodeTable;
    return *table;
  }

  Code Find(const void* key) {
    const std::scoped_lock lock(mutex_);
    const auto found = codes_.find(key);
    return found != codes_.end() ? found->second : Code{};
  }

  void Set(const void* key, Code code) {
    const std::scoped_lock lock(mutex_);
    if (key == code.lasting_image) fat_binaries_.push_back(key);
    codes_[key] = std::move(code);
  }

  // Another plug-in's fat binary may come to have the address of one that is unloaded.
  void NoteUnload(const void* handle) {
    const std::scoped_lock lock(mutex_);
    codes_.erase(handle);
    for (const void* key : std::exchange(fat_binaries_, {})) codes_.erase(key);
  }

 private:
  Mutex mutex_;
  std::map<const void*, Code> codes_;
  std::vector<const void*> fat_binaries_;  // Among its keys.
};

// A library may be loaded before there is a context. GPUs of one machine share a kernel's source.
std::shared_ptr<const image::KernelUses> ReadUses(image::Bytes bytes) {
  int gpu = 0;
  GetArchitecture(std::max(DeviceOf(nullptr), 0), &gpu).IgnoreError();
  return std::make_shared<image::KernelUses>(image::FindKernelUses(bytes, gpu));
}

Code CodeAt(const void* image) { return {nullptr, ReadUses(FindMapping(image).readable)}; }

// torch.compile loads its kernels this way. Nothing is known of what has come through a pipe.
Code CodeIn(const char* path) {
  const std::string bytes = std::filesystem::is_regular_file(path) ? ReadShortFile(path) : "";
  return bytes.empty() ? Code{} : Code{nullptr, ReadUses(bytes)};
}

CUresult NoteLoad(CUresult result, const auto* handle, const auto& read) {
  if (result != CUDA_SUCCESS || !SeesAllCalls() || this_caller == Caller::kRuntime) return result;
  Guarded([&] {
    CodeTable::Get().Set(*handle, {});
    CodeTable::Get().Set(*handle, read());
  });
  return result;
}

}  // namespace

void WatchCode() {
  constexpr Layer kLayer = Layer::kCode;
  constexpr auto kFromMemory = [](auto next, CUmodule* module, const void* image, auto... options) {
    return NoteLoad(next(module, image, options...), module, [=] { return CodeAt(image); });
  };
  WrapEach<kLayer>(kFromMemory, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                   driver::cuModuleLoadFatBinary);
  constexpr auto kFromFile = [](auto next, auto* code, const char* path, auto... options) {
    return NoteLoad(next(code, path, options...), code, [=] { return CodeIn(path); });
  };
  WrapEach<kLayer>(kFromFile, driver::cuModuleLoad, driver::cuLibraryLoadFromFile);
  Wrap<kLayer>(
      driver::cuLibraryLoadData,
      [](auto next, CUlibrary* library, const void* image, CUjit_option* jit, void** jit_values,
         unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
        const CUresult result =
            next(library, image, jit, jit_values, jit_count, options, values, count);
        return NoteLoad(result, library, [=] {
          return IsPreserved(options, count) ? Code{image, nullptr} : CodeAt(image);
        });
      });
  constexpr auto kUnload = [](auto next, auto code) {
    Guarded([=] { CodeTable::Get().NoteUnload(code); });
    return next(code);
  };
  WrapEach<kLayer>(kUnload, driver::cuModuleUnload, driver::cuLibraryUnload);
  AfterContextEnds<kLayer>(
      [](CUcontext /*context*/) { Guarded([] { CodeTable::Get().NoteUnload(nullptr); }); });
}

std::optional<bool> IsAmong(image::KernelSet image::KernelUses::* set, const KernelRecord& kernel) {
  const void* fat_binary = kernel.described ? kernel.fat_binary.load() : nullptr;
  const void* key = fat_binary ?: OutermostOwner(kernel.handle);
  Code code = CodeTable::Get().Find(key);
  if (fat_binary != nullptr) code.lasting_image = fat_binary;
  if (code.uses == nullptr) {
    if (code.lasting_image == nullptr) return std::nullopt;
    code.uses = CodeAt(code.lasting_image).uses;
    CodeTable::Get().Set(key, code);
  }
  return (*code.uses.*set).Has(kernel.name.load());
}

}  // namespace mycudart::layers
