// A layer is a set of wrappers for driver functions, each of which calls the next one down:
//
//   Wrap<Layer::kHistory>(driver::cuStreamSynchronize, [](auto next, CUstream stream) {
//     const CUresult result = next(stream);
//     ...
//     return result;
//   });
//
// From then on, a call of driver::cuStreamSynchronize passes through that wrapper, and under the
// shim so does the program's own. A layer that is off wraps nothing, and so costs nothing.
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
  kRecord,
  kHistory,
  kRefusals,
  kStalls,  // A part of the refusals layer, which wraps some of the same functions.
  kQueue,
  kStaging,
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

struct ChainBase {
  // Has calls go to `top`. To be called with `chains_mutex` held.
  void Publish(void* top);

  void (*set_top)(void* top, bool skips_barrier) = nullptr;
  void* real = nullptr;
  bool skips_barrier = false;  // See driver/barrier.h.
  ChainBase* older = nullptr;  // All that were published form a list.
  bool listed = false;
};

extern constinit std::mutex chains_mutex;

// The wrappers of one driver function.
template <typename Function>
class Chain {
 public:
  using Pointer = typename Function::Pointer;

  static Pointer Below(Layer layer) {
    return below_[static_cast<size_t>(layer)].load(std::memory_order_acquire);
  }

  // Other threads may be calling the function, so it is relinked from the bottom up.
  static void Insert(Layer layer, Pointer wrapper) {
    Pointer next = Function::Find();
    if (next == nullptr) return;  // The driver is too old to have it.
    const std::scoped_lock lock(chains_mutex);
    base_.real = reinterpret_cast<void*>(next);
    base_.skips_barrier |= layer == Layer::kQueue;
    wrappers_[static_cast<size_t>(layer)] = wrapper;
    for (size_t i = kLayers; i-- > 0;) {
      below_[i] = next;
      if (wrappers_[i] != nullptr) next = wrappers_[i];
    }
    base_.Publish(reinterpret_cast<void*>(next));
  }

 private:
  static constexpr auto kLayers = static_cast<size_t>(Layer::kCount);
  static constinit inline std::array<Pointer, kLayers> wrappers_{};
  static constinit inline std::array<std::atomic<Pointer>, kLayers> below_{};
  static constinit inline ChainBase base_{.set_top = [](void* top, bool skips_barrier) {
    Function::SendTo(reinterpret_cast<Pointer>(top), skips_barrier);
  }};
};

// Not catch (...): pthread_cancel unwinds through here, and must not be stopped.
template <Layer layer, typename Function, typename Body, typename... Args>
CUresult Wrapper(Args... args) try {
  return Body{}(Chain<Function>::Below(layer), args...);
} catch (const std::exception&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

}  // namespace internal

// Whether the shim hosts these layers. If not, the program's libraries can bypass them.
inline bool SeesAllCalls() {
  return internal::shim_redirect.load(std::memory_order_relaxed) != nullptr;
}

// `body` captures nothing. Wrapping a function again replaces that layer's wrapper of it.
template <Layer layer, typename Function, typename Body>
void Wrap(Function /*function*/, Body /*body*/) {
  internal::Chain<Function>::Insert(layer, internal::Wrapper<layer, Function, Body>);
}

// A per-thread twin has to come before its function, in case a driver has one for both.
template <Layer layer>
void WrapEach(auto body, auto... functions) {
  (Wrap<layer>(functions, body), ...);
}

}  // namespace mycudart::layers
