// The state of the imagined machine, and what every driver function does around its body.
#pragma once
#include <absl/functional/function_ref.h>
#include <cuda.h>
#include <cudaProfiler.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "cpu/driver/control.h"
#include "cpu/driver/work.h"

struct CUctx_st {
  int device = 0;
  bool primary = false;
  bool active = false;
  unsigned long long id = 0;
  unsigned flags = 0;
  int retains = 0;
  uint64_t reachable_devices = 0;  // One bit for each.
  std::map<CUlimit, size_t> limits{};
  CUfunc_cache cache_config{};
  std::shared_ptr<mycudart::standin::Activity> activity{};
};

#define RETURN_IF_FAILED(call)                           \
  do {                                                   \
    if (const CUresult failure = (call)) return failure; \
  } while (false)

namespace mycudart::standin {

// Whichever toolkit built this driver, it serves the runtimes of both major versions.
inline constexpr int kCudaVersion = std::max(CUDA_VERSION, 13000);

// Anything that a handle or a pointer stands for.
struct Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_HANDLE;

  virtual ~Object() = default;
  CUcontext context = nullptr;  // It goes when this is destroyed.
};

struct Gpu {
  int architecture = 0;
  CUctx_st primary;
  size_t used_bytes = 0;
  bool is_lost = false;  // After a fault, a process gets no new context on it.
};

struct Machine {
  bool initialised = false;
  std::deque<Gpu> gpus;
  std::deque<CUctx_st> user_contexts;
  unsigned long long last_id = 0;
  std::map<const void*, std::unique_ptr<Object>> objects;  // By handle, or by first byte.
  std::optional<std::vector<Launch>> launches;             // If a test wants them.
};

// Whether kernels run. If not, this is the dry-run driver, and work is done by the time its call
// returns.
bool Executes();

size_t TotalMemory();

// Only for use inside Call.
Machine& State();
CUcontext CurrentContext();

inline bool IsDevice(CUdevice device) { return static_cast<size_t>(device) < State().gpus.size(); }

// The object of that type with that handle, or null.
template <typename T>
T* Find(const void* handle) {
  const auto found = State().objects.find(handle);
  return found != State().objects.end() ? dynamic_cast<T*>(found->second.get()) : nullptr;
}

template <typename T>
T* Create(CUcontext context) {
  auto object = std::make_unique<T>();
  T* handle = object.get();
  handle->context = context;
  State().objects[handle] = std::move(object);
  return handle;
}

// All objects of that type.
template <typename T>
std::vector<T*> All() {
  std::vector<T*> all;
  for (const auto& [handle, object] : State().objects) {
    if (auto* one = dynamic_cast<T*>(object.get())) all.push_back(one);
  }
  return all;
}

template <typename T>
CUresult Destroy(const void* handle) {
  if (Find<T>(handle) == nullptr) return T::kIfUnknown;
  State().objects.extract(handle);  // Its destructor may remove other objects.
  return CUDA_SUCCESS;
}

// Writes a result, unless the caller gave nowhere to write it.
template <typename T, typename Value>
CUresult Answer(T* output, const Value& value) {
  if (output == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if constexpr (std::is_pointer_v<std::decay_t<Value>>) {
    *output = reinterpret_cast<T>(value);
  } else {
    *output = static_cast<T>(value);
  }
  return CUDA_SUCCESS;
}

enum class Needs : uint8_t { kNothing, kInit, kContext };

// Runs a driver function's body under the one lock, and records the call. A function that needs a
// context fails once a kernel of that context has.
CUresult Call(Needs needs, absl::FunctionRef<CUresult()> body,
              const char* name = __builtin_FUNCTION());

// Call begins with this. It returns the error that a test's hook wants.
CUresult RunHook(std::string_view function);

// As a GPU's driver does once it has started. Such a child has none of the device's threads.
void RefuseForkedChildren();

// Leaves the part of a call that may block for when the lock has been released.
void Defer(Work work);

// A host function must not call CUDA. This runs one, and has any such call refused.
void RunHostFunction(absl::FunctionRef<void()> function);

// The same as Call, for a body that is given the device or the object.
inline CUresult CallOnDevice(CUdevice device, absl::FunctionRef<CUresult(Gpu&)> body,
                             const char* name = __builtin_FUNCTION()) {
  return Call(
      Needs::kInit,
      [=] { return IsDevice(device) ? body(State().gpus[device]) : CUDA_ERROR_INVALID_DEVICE; },
      name);
}

template <typename T>
CUresult CallOn(const void* handle, absl::FunctionRef<CUresult(T&)> body,
                Needs needs = Needs::kInit, const char* name = __builtin_FUNCTION()) {
  return Call(
      needs,
      [=] {
        T* object = Find<T>(handle);
        return object != nullptr ? body(*object) : T::kIfUnknown;
      },
      name);
}

// For what a loop may run into again and again.
void SayOnce(const std::string& message);
// Says that this driver lacks that, and returns the error for it.
CUresult Lacks(std::string_view what) noexcept;

// Whether anyone reads the record, and so whether Note is worth its allocations.
bool IsWatched();

// Adds to the record of the call in progress.
void Note(std::string_view detail);

}  // namespace mycudart::standin
