// The state of the imagined machine, and what every driver function does around its body.
#pragma once
#include <absl/functional/function_ref.h>
#include <cuda.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/text.h"
#include "dryrun/control.h"

struct CUctx_st {
  int device = 0;
  bool primary = false;
  bool active = false;
  unsigned long long id = 0;
  unsigned flags = 0;
  int retains = 0;
};

namespace mycudart::dryrun {

// Whichever toolkit built this driver, it serves the runtimes of both major versions.
inline constexpr int kCudaVersion = std::max(CUDA_VERSION, 13000);

// Anything that a handle or a pointer stands for.
struct Object {
  virtual ~Object() = default;
  CUcontext context = nullptr;  // It goes when this is destroyed.
};

struct Gpu {
  int architecture = 0;
  CUctx_st primary;
};

struct Machine {
  bool initialised = false;
  std::deque<Gpu> gpus;
  std::deque<CUctx_st> user_contexts;
  unsigned long long last_id = 0;
  std::map<const void*, std::unique_ptr<Object>> objects;  // By handle, or by first byte.
  std::map<CUstream, Object*> captures;                    // The graph of each capturing stream.
  std::optional<std::vector<Launch>> launches;             // If a test wants them.
};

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

template <typename T>
CUresult Destroy(const void* handle) {
  if (Find<T>(handle) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  State().objects.extract(handle);  // Its destructor may remove other objects.
  return CUDA_SUCCESS;
}

// Writes a result, unless the caller gave nowhere to write it.
template <typename T, typename Value>
CUresult Answer(T* output, Value value) {
  if (output == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if constexpr (std::is_pointer_v<Value>) {
    *output = reinterpret_cast<T>(value);
  } else {
    *output = static_cast<T>(value);
  }
  return CUDA_SUCCESS;
}

enum class Needs : uint8_t { kNothing, kInit, kContext };

// Runs a driver function's body under the one lock, and records the call.
CUresult Call(Needs needs, absl::FunctionRef<CUresult()> body,
              const char* name = __builtin_FUNCTION());

// The same as Call, for a body that is given the device, the stream's context or the object.
inline CUresult CallOnDevice(CUdevice device, absl::FunctionRef<CUresult(Gpu&)> body,
                             const char* name = __builtin_FUNCTION()) {
  return Call(
      Needs::kInit,
      [=] { return IsDevice(device) ? body(State().gpus[device]) : CUDA_ERROR_INVALID_DEVICE; },
      name);
}

CUresult CallOnStream(CUstream stream, absl::FunctionRef<CUresult(CUcontext)> body,
                      const char* name = __builtin_FUNCTION());

template <typename T>
CUresult CallOn(const void* handle, absl::FunctionRef<CUresult(T&)> body,
                Needs needs = Needs::kInit, const char* name = __builtin_FUNCTION()) {
  return Call(
      needs,
      [=] {
        T* object = Find<T>(handle);
        return object != nullptr ? body(*object) : CUDA_ERROR_INVALID_HANDLE;
      },
      name);
}

// Whether anyone reads the record, and so whether Note is worth its allocations.
bool IsWatched();

// Adds to the record of the call in progress.
void Note(std::string_view detail);

}  // namespace mycudart::dryrun
