// A layer is a set of wrappers for driver functions, each of which calls the next one down:
//
//   Wrap<Layer::kTracker>(driver::cuStreamSynchronize, [](auto next, CUstream stream) {
//     const CUresult result = next(stream);
//     ...
//     return result;
//   });
//
// From then on, a call of driver::cuStreamSynchronize passes through that wrapper, and under the
// shim so does the program's own. A layer that is off wraps nothing, and so costs nothing. A layer
// makes calls of its own through Below.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>

#include "driver/functions.h"

namespace mycudart::layers {

// The order of the wrappers, from the program down to the driver.
enum class Layer : uint8_t {
  kCaller,  // Only in a runtime that leaves the layers to the shim. See interface.cc.
  kTracker,
  kDiagnostics,
  kStalls,  // A part of the diagnostics, which wraps some of the same functions.
  kQueue,
  kStaging,
  kCache,
  kPinning,
  kCode,
  kKernels,
  kOwners,
  kCaptures,
  kCount,
};

// Only the shim has one. It sends the program's calls of `real` to `wrapper`.
using Redirect = void (*)(void* real, void* wrapper, bool skips_barrier);

// To be called before any wrapper is added.
void PrepareChains(Redirect redirect);

// A child cannot use the driver that its parent started, so there the wrappers are all removed.
bool IsForkedChild();

namespace internal {

inline constinit std::atomic<Redirect> shim_redirect{nullptr};

// The wrappers of one driver function.
class Chain {
 public:
  using SetTop = void (*)(void* top, bool skips_barrier);

  void* Below(Layer layer) const {
    return below_[static_cast<size_t>(layer)].load(std::memory_order_acquire);
  }

  // `real` is null if the driver is too old to have the function. Throws std::logic_error if that
  // layer has another wrapper here.
  void Insert(const char* name, Layer layer, void* wrapper, void* real, SetTop set_top);

  // For a forked child, in which it takes no lock.
  static void RemoveAllWrappers();

 private:
  static constexpr auto kLayers = static_cast<size_t>(Layer::kCount);

  void Publish(void* top) const;

  std::array<std::atomic<void*>, kLayers> below_{};
  std::array<void*, kLayers> wrappers_{};
  SetTop set_top_ = nullptr;
  void* real_ = nullptr;
  Chain* older_ = nullptr;  // All that have a wrapper form a list.
};

template <typename Function>
inline constinit Chain chain_of;

template <typename Function>
void SetTop(void* top, bool skips_barrier) {
  Function::SendTo(reinterpret_cast<typename Function::Pointer>(top), skips_barrier);
}

// Not catch (...): pthread_cancel unwinds through here, and must not be stopped.
template <Layer layer, typename Function, typename Body, typename... Args>
CUresult Wrapper(Args... args) try {
  return Body{}(reinterpret_cast<typename Function::Pointer>(chain_of<Function>.Below(layer)),
                args...);
} catch (const std::exception&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

}  // namespace internal

// Whether the shim provides these layers. If not, the program's libraries can bypass them.
inline bool SeesAllCalls() {
  return internal::shim_redirect.load(std::memory_order_relaxed) != nullptr;
}

// The layers below one, and then the driver: below(driver::cuEventQuery, event). Only a query,
// which concerns no layer, may be called in any other way.
class Below {
 public:
  constexpr explicit Below(Layer layer) : layer_(layer) {}

  template <typename Function>
  Status operator()(Function /*function*/, auto... args) const {
    if (layer_ < Layer::kQueue) Function::PassBarrier(args...);
    const auto next =
        reinterpret_cast<Function::Pointer>(internal::chain_of<Function>.Below(layer_));
    return (next ?: Function::Real())(args...);
  }

 private:
  Layer layer_;
};

// For what all layers share.
inline constexpr Below below_all(Layer::kCaptures);

template <typename Function>
void AddWrapper(Layer layer, Function /*function*/, typename Function::Pointer wrapper) {
  internal::chain_of<Function>.Insert(Function::kName, layer, reinterpret_cast<void*>(wrapper),
                                      reinterpret_cast<void*>(Function::Find()),
                                      internal::SetTop<Function>);
}

// `body` captures nothing. A layer has at most one wrapper of a function.
template <Layer layer, typename Function, typename Body>
void Wrap(Function function, Body /*body*/) {
  AddWrapper(layer, function, internal::Wrapper<layer, Function, Body>);
}

// A per-thread twin has to come before its function, in case a driver has one for both.
template <Layer layer>
void WrapEach(auto body, auto... functions) {
  (Wrap<layer>(functions, body), ...);
}

}  // namespace mycudart::layers
