#include "layers/owners.h"

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/families.h"
#include "layers/kernels.h"

namespace mycudart::layers {
namespace {

// A handle dies with the first of these to go. Either may be null.
struct Owners {
  const void* parent;  // A module, a library, or the library's kernel that a function came from.
  const void* context;
  bool operator==(const Owners&) const = default;
};

class OwnerTable {
 public:
  static OwnerTable& Get() {
    static auto* const table = new OwnerTable;
    return *table;
  }

  void Set(const void* handle, Owners owners) {
    const std::scoped_lock lock(mutex_);
    const auto known = owners_.find(handle);
    if (known != owners_.end() && known->second == owners) return;
    Unlink(handle);
    owners_[handle] = owners;
    for (const void* owner : {owners.parent, owners.context}) {
      if (owner != nullptr) owned_[owner].insert(handle);
    }
  }

  const void* Outermost(const void* handle) {
    constexpr int kMostLevels = 2;  // A function, its kernel or module, and their library.
    const std::scoped_lock lock(mutex_);
    for (int level = 0; level < kMostLevels && owners_.contains(handle); ++level)
      handle = owners_[handle].parent;
    return handle;
  }

  // Removes and returns `owner` and all that goes with it.
  std::vector<const void*> Remove(const void* owner) {
    const std::scoped_lock lock(mutex_);
    std::vector<const void*> gone = {owner};
    for (size_t i = 0; i < gone.size(); ++i) {
      Unlink(gone[i]);
      if (const auto parts = owned_.extract(gone[i]))
        gone.insert(gone.end(), parts.mapped().begin(), parts.mapped().end());
    }
    return gone;
  }

 private:
  void Unlink(const void* handle) {
    const auto known = owners_.extract(handle);
    if (!known) return;
    for (const void* owner : {known.mapped().parent, known.mapped().context}) {
      const auto parts = owned_.find(owner);
      if (parts == owned_.end()) continue;
      parts->second.erase(handle);
      if (parts->second.empty()) owned_.erase(parts);
    }
  }

  Mutex mutex_;
  std::unordered_map<const void*, Owners> owners_;
  std::map<const void*, std::set<const void*>> owned_;
};

// A library's kernel belongs to no context.
template <typename Handle>
void NoteOwners(Handle handle, const void* parent) {
  const Owners owners{parent, std::is_same_v<Handle, CUkernel> ? nullptr : CurrentContext()};
  Guarded([&] { OwnerTable::Get().Set(handle, owners); });
}

void ForgetAllOf(const void* owner) {
  Guarded([=] {
    for (const void* handle : OwnerTable::Get().Remove(owner)) ForgetKernel(handle);
  });
}

}  // namespace

const void* OutermostOwner(const void* handle) { return OwnerTable::Get().Outermost(handle); }

void WatchOwners() {
  constexpr Layer kLayer = Layer::kOwners;
  constexpr auto kGetPart = [](auto next, auto* handle, auto parent, auto... name) {
    const CUresult result = next(handle, parent, name...);
    if (result == CUDA_SUCCESS) NoteOwners(*handle, parent);
    return result;
  };
  Wrap<kLayer>(driver::cuModuleGetFunction, kGetPart);
  Wrap<kLayer>(driver::cuLibraryGetKernel, kGetPart);
  Wrap<kLayer>(driver::cuLibraryGetModule, kGetPart);
  Wrap<kLayer>(driver::cuKernelGetFunction, kGetPart);
  AfterEnumerations<kLayer>([](auto handle, auto parent) { NoteOwners(handle, parent); });

  // Before the unload, since another thread may be given the same handles as soon as it is done.
  constexpr auto kUnload = [](auto next, auto code) {
    ForgetAllOf(code);
    return next(code);
  };
  Wrap<kLayer>(driver::cuModuleUnload, kUnload);
  Wrap<kLayer>(driver::cuLibraryUnload, kUnload);
  AfterContextEnds<kLayer>([](CUcontext context) { ForgetAllOf(context); });
}

}  // namespace mycudart::layers
