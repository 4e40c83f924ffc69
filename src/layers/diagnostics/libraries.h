// The libraries of device code that the program has loaded past our runtime.
#pragma once
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/mutex.h"
#include "dl/loaded_object.h"
#include "dl/mapping.h"
#include "driver/functions.h"
#include "layers/kernels.h"

namespace mycudart::layers::diagnostics {

// Where a library came from. The driver loads lazily, so it may fail long after.
struct Source {
  bool HasImage() const {
    return image != nullptr && (preserved || !FindMapping(image).file.empty());
  }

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

  // Empty for a module, and for a library of our runtime's.
  Source Find(const void* code) {
    const std::scoped_lock lock(mutex_);
    const auto found = sources_.find(code);
    return found != sources_.end() ? found->second : Source{};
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
  Mutex mutex_;
  std::unordered_map<const void*, Source> sources_;
};

// Null for a function of a module.
inline CUlibrary LibraryOf(const KernelRecord& kernel) {
  CUlibrary library = nullptr;
  auto* handle = reinterpret_cast<CUkernel>(kernel.handle.load());
  return kernel.in_library && driver::cuKernelGetLibrary(&library, handle).ok() ? library : nullptr;
}

}  // namespace mycudart::layers::diagnostics
