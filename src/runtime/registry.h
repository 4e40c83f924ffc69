// What the program's static constructors have registered: fat binaries, and the kernels and
// variables in them. Registration only records. It starts no driver and reads no image.
#pragma once
#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "base/lazy_array.h"
#include "driver/status.h"
#include "runtime/symbol_table.h"

namespace mycudart {

struct Kernel : Symbol {
  struct OnDevice {
    static constexpr unsigned long long kNoContext = ~0ULL;

    // Null unless `id` is that of the primary context in which the function was found.
    CUfunction FunctionIn(unsigned long long id) const {
      if (context_id.load(std::memory_order_acquire) != id) [[unlikely]]
        return nullptr;
      return function.load(std::memory_order_acquire);
    }
    void Remember(unsigned long long id, CUfunction found) {
      function = found;
      context_id = id;
    }

    std::atomic<unsigned long long> context_id{kNoContext};
    std::atomic<CUfunction> function{nullptr};
    std::atomic<CUfunction> in_module{nullptr};  // Graphs may hold it when launches no longer do.
  };

  // What kernel.h has found so far. A library's kernel serves every context.
  LazyArray<OnDevice> on_device;
  std::atomic<CUkernel> in_library{nullptr};

  // Guarded by the registry's lock.
  bool loaded = false;  // Whether NoteLoaded was called.
  size_t position = 0;  // Among its fat binary's kernels.
};

struct Variable : Symbol {
  // For a __managed__ variable: the pointer through which host code reaches it.
  void** managed_pointer = nullptr;
};

// What the compiler's code holds for a fat binary. Functions ignore one that is not registered.
using BinaryHandle = void**;

BinaryHandle RegisterFatBinary(const void* wrapper);
void RegisterKernel(BinaryHandle handle, const void* stub, const char* name);
void RegisterVariable(BinaryHandle handle, const void* shadow, const char* name);
void RegisterManagedVariable(BinaryHandle handle, void** pointer, const char* name);
void UnregisterFatBinary(BinaryHandle handle);

namespace internal {
extern constinit SymbolTable<Kernel> kernels;
Kernel* SearchKernels(const void* stub);
}  // namespace internal

// These return null for an address that is not registered. As a rule, they take no lock.
[[gnu::always_inline]] inline Kernel* FindKernel(const void* stub) {
  Kernel* kernel = internal::kernels.FindAtFront(stub);
  if (kernel == nullptr) [[unlikely]]
    return internal::SearchKernels(stub);
  return kernel;
}
Variable* FindVariable(const void* shadow);

// What a stub keeps for its kernel, for ever: the record's address, with its generation in the top
// 16 bits. So a launch needs no look-up, and one after unregistration finds null.
inline cudaKernel_t ToStubHandle(Kernel& kernel) {
  const uintptr_t generation = kernel.generation;
  return reinterpret_cast<cudaKernel_t>(reinterpret_cast<uintptr_t>(&kernel) | generation << 48);
}

// False for null and for the driver's handles, which are plain addresses.
inline bool IsStubHandle(cudaKernel_t handle) {
  return reinterpret_cast<uintptr_t>(handle) >> 48 != 0;
}

inline Kernel* FromStubHandle(cudaKernel_t handle) {
  const auto bits = reinterpret_cast<uintptr_t>(handle);
  auto* kernel = reinterpret_cast<Kernel*>(bits << 16 >> 16);
  return kernel->generation.load(std::memory_order_acquire) == bits >> 48 ? kernel : nullptr;
}

// A symbol's fat binary, kept alive even if it is unregistered meanwhile, and its name there.
struct Definition {
  std::shared_ptr<FatBinary> binary;
  const char* name = nullptr;
};
Status GetDefinition(const Symbol& symbol, Definition* definition);

// Runs `keep`, which stores what was loaded from `binary`, unless the record has passed to another
// kernel meanwhile.
void NoteLoaded(Kernel& kernel, const FatBinary& binary, absl::FunctionRef<void()> keep);

// The driver's handles lead back to a stub by way of their name. Only loaded kernels are indexed by
// name, which keeps that work out of registration.
std::vector<const Kernel*> LoadedKernelsNamed(std::string_view name);

// The fat binary's __managed__ variables that have no address yet.
std::vector<Variable*> UnplacedManagedVariables(BinaryHandle handle);

// Points host code at a __managed__ variable's memory, which is also its address as a symbol.
void PlaceManagedVariable(Variable& variable, void* memory);

std::vector<std::shared_ptr<FatBinary>> AllFatBinaries();

}  // namespace mycudart
