// Calling a function of the driver's, through whatever layers wrap it.
#pragma once
#include <algorithm>
#include <atomic>

#include "driver/barrier.h"
#include "driver/loader.h"

namespace mycudart::driver {

template <size_t N>
struct Name {
  consteval Name(const char (&literal)[N]) { std::copy_n(literal, N, text); }
  char text[N]{};
};

inline std::optional<CUstream> FirstStream() { return std::nullopt; }

template <typename First>
std::optional<CUstream> FirstStream([[maybe_unused]] First first, [[maybe_unused]] auto... rest) {
  if constexpr (std::is_same_v<First, CUstream>) {
    return first;
  } else {
    return FirstStream(rest...);
  }
}

// It binds on first use, so one that the installed driver lacks fails alone.
template <typename Pointer, Name name, int version, cuuint64_t flags>
class Function;

template <typename... Args, Name name, int version, cuuint64_t flags>
class Function<CUresult (*)(Args...), name, version, flags> {
 public:
  using Pointer = CUresult (*)(Args...);
  static constexpr const char* kName = name.text;
  static constexpr bool kIsPerThread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

  static constexpr Traits kTraits = TraitsOf(name.text, (std::is_same_v<Args, CUstream> || ...));

  Status operator()(Args... args) const {
#ifdef MYCUDART_IN_LAYERS
    static_assert(kTraits.Is(Kind::kQuery), "A layer calls down: see Below in layers/chain.h");
#endif
    PassBarrier(args...);
    return Top()(args...);
  }

  // The topmost wrapper, or else the driver's function. A launch calls it directly, which spares
  // whoever steps through it a frame with this class's long name.
  static Pointer Top() { return target_.load(std::memory_order_acquire); }

  static void PassBarrier([[maybe_unused]] Args... args) {
    if constexpr (kTraits.follows != Follows::kNothing) {
      const auto wait = barrier.load(std::memory_order_acquire);
      if (wait != nullptr && !skips_barrier_) [[unlikely]]
        wait({kName, kTraits, FirstStream(args...), kIsPerThread});
    }
  }

  // For layers/chain.h. Find returns null if the driver lacks the function.
  static Pointer Find() { return Bind() == CUDA_SUCCESS ? real_.load() : nullptr; }
  static Pointer Real() { return real_.load(std::memory_order_acquire) ?: &CallDriver; }
  static void SendTo(Pointer wrapper, bool skips_barrier) {
    target_ = wrapper;
    skips_barrier_ = skips_barrier;
  }

 private:
  static CUresult Bind() {
    if (real_ != nullptr) return CUDA_SUCCESS;
    void* address = nullptr;
    if (const CUresult result = Lookup(name.text, version, flags, &address)) return result;
    real_ = reinterpret_cast<Pointer>(address);
    Pointer unbound = &CallDriver;
    target_.compare_exchange_strong(unbound, real_);
    return CUDA_SUCCESS;
  }

  static CUresult CallDriver(Args... args) {
    static constinit std::atomic<bool> reported{false};
    const CUresult result = Bind();
    if (result == kLacking && !reported.exchange(true)) ReportLacking(name.text, version);
    return result == CUDA_SUCCESS ? real_.load()(args...) : result;
  }

  static constinit inline std::atomic<Pointer> real_{nullptr};
  static constinit inline std::atomic<Pointer> target_{&CallDriver};
  static constinit inline std::atomic<bool> skips_barrier_{false};
};

}  // namespace mycudart::driver

// These declare driver::name, pinned to one version of its interface: asking for the newest would
// break when a signature changes, as cuCtxSynchronize's did in 13.0. Type, name and version come
// from the same tokens, so a version that the toolkit does not know is a compile error.
#define DRIVER_FUNCTION(name, version)                               \
  inline constexpr Function<PFN_##name##_v##version, #name, version, \
                            CU_GET_PROC_ADDRESS_LEGACY_STREAM>       \
      name

// The twin that works on the per-thread default stream: driver::name_ptds or driver::name_ptsz.
#define DRIVER_TWIN(name, version, suffix)                                      \
  inline constexpr Function<PFN_##name##_v##version##_##suffix, #name, version, \
                            CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM>      \
      name##_##suffix
