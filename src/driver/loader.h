// Opening libcuda.so.1, and calling into it.
#pragma once
#include <algorithm>
#include <atomic>
#include <string>

#include "driver/status.h"

namespace mycudart::driver {

// Opens the driver and initialises it. This must succeed before any other driver call; if it
// fails, `why` says why, with the remedy. Threads may call it at the same time, and again.
Status Load(std::string* why);

// The newest CUDA version that the driver supports, as in CUDA_VERSION. It is 0 until Load has
// found a driver.
int Version();

// "13.0" for 13000.
std::string VersionText(int version);

// Finds that version of a driver function. If the driver lacks it, says so unless `reported` is set
// already. Like any driver call, this fails once the driver has shut down at exit.
CUresult Lookup(const char* name, int version, cuuint64_t flags, std::atomic<bool>& reported,
                void** function);

template <size_t N>
struct Name {
  consteval Name(const char (&literal)[N]) { std::copy_n(literal, N, text); }
  char text[N]{};
};

// A driver function. It binds on first use, so one that the installed driver lacks fails alone.
template <typename Pointer, Name name, int version, cuuint64_t flags>
class Function;

template <typename... Args, Name name, int version, cuuint64_t flags>
class Function<CUresult (*)(Args...), name, version, flags> {
 public:
  using Pointer = CUresult (*)(Args...);

  Pointer pointer() const { return target_.load(std::memory_order_acquire); }
  Status operator()(Args... args) const { return pointer()(args...); }

 private:
  [[gnu::cold]] static CUresult BindAndCall(Args... args) {
    static constinit std::atomic<bool> reported{false};
    void* address = nullptr;
    const CUresult result = Lookup(name.text, version, flags, reported, &address);
    if (result != CUDA_SUCCESS) return result;
    const auto found = reinterpret_cast<Pointer>(address);
    target_.store(found, std::memory_order_release);
    return found(args...);
  }

  static constinit inline std::atomic<Pointer> target_{&BindAndCall};
};

}  // namespace mycudart::driver

// These declare driver::name, pinned to one version of its interface: asking for the newest would
// break when a signature changes, as cuCtxSynchronize's did in 13.0. Type, name and version come
// from the same tokens, so a version that the toolkit does not know is a compile error.
#define DRIVER_FUNCTION(name, version)                               \
  inline constexpr Function<PFN_##name##_v##version, #name, version, \
                            CU_GET_PROC_ADDRESS_LEGACY_STREAM>       \
      name

// The form of a synchronous call that works on the per-thread default stream: driver::name_ptds.
#define DRIVER_FUNCTION_PTDS(name, version)                                 \
  inline constexpr Function<PFN_##name##_v##version##_ptds, #name, version, \
                            CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM>  \
      name##_ptds
