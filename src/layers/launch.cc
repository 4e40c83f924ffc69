#include "layers/launch.h"

#include "layers/families.h"

namespace mycudart::layers {
namespace {

// Not catch (...): pthread_cancel unwinds through here, and must not be stopped.
CUresult EnterLayers(const KernelLaunch& launch) try {
  return LauncherBelow(Layer::kCaller)(launch);
} catch (const std::exception&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult LeaveLayers(const KernelLaunch& launch) { return launch.call_driver(launch); }

// `called` is cuLaunchKernelEx or its per-thread twin.
template <const auto& called, typename...>
struct WithConfig {
  static CUresult Launch(const CUlaunchConfig* config, CUfunction function, void** arguments,
                         void** extra) {
    if (config == nullptr) return called.Real()(config, function, arguments, extra);
    return EnterLayers({*config, MeantStream(called, config->hStream), function, arguments, extra,
                        FindKernelRecord(function), CallDriver});
  }

  static CUresult CallDriver(const KernelLaunch& launch) {
    return called.Real()(&launch.config, launch.function, launch.arguments, launch.extra);
  }
};

// `called` is cuLaunchKernel, or cuLaunchCooperativeKernel, which has no `extra`, or a twin.
template <const auto& called, typename... Extra>
struct WithShape {
  static CUresult Launch(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                         unsigned by, unsigned bz, unsigned shared, CUstream stream,
                         void** arguments, Extra... extra) {
    using Pointers = void**;
    static constinit CUlaunchAttribute cooperative{
        .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .pad = {}, .value = {.cooperative = 1}};
    constexpr unsigned kCount = sizeof...(extra) == 0 ? 1 : 0;
    const CUlaunchConfig config{gx, gy, gz, bx, by, bz, shared, stream, &cooperative, kCount};
    return EnterLayers({config, MeantStream(called, stream), function, arguments,
                        Pointers{extra...}, FindKernelRecord(function), CallDriver});
  }

  static CUresult CallDriver(const KernelLaunch& launch) {
    const CUlaunchConfig& c = launch.config;
    return called.Real()(launch.function, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX,
                         c.blockDimY, c.blockDimZ, c.sharedMemBytes, c.hStream, launch.arguments,
                         Extra{launch.extra}...);
  }
};

template <template <const auto&, typename...> typename Form, const auto& called, typename... Extra>
void Intercept() {
  AddWrapper(Layer::kTracker, called, Form<called, Extra...>::Launch);
}

}  // namespace

void WrapKernelLaunches(Layer layer, LaunchWrapper wrapper) {
  internal::launch_chain.Insert("a launch", layer, reinterpret_cast<void*>(wrapper),
                                reinterpret_cast<void*>(LeaveLayers), [](void*, bool) {});
  Intercept<WithConfig, driver::cuLaunchKernelEx_ptsz>();
  Intercept<WithConfig, driver::cuLaunchKernelEx>();
  if (!SeesAllCalls()) return;  // Our runtime calls no other.
  Intercept<WithShape, driver::cuLaunchKernel_ptsz, void**>();
  Intercept<WithShape, driver::cuLaunchKernel, void**>();
  Intercept<WithShape, driver::cuLaunchCooperativeKernel_ptsz>();
  Intercept<WithShape, driver::cuLaunchCooperativeKernel>();
}

}  // namespace mycudart::layers
