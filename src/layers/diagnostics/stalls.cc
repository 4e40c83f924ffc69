// Loads that take seconds, because they compile PTX or wait for running kernels.
#include "base/settings.h"
#include "driver/architecture.h"
#include "driver/load_failure.h"
#include "layers/caller.h"
#include "layers/diagnostics/diagnostics.h"
#include "layers/diagnostics/libraries.h"
#include "layers/diagnostics/wrappers.h"
#include "symbols/kernel_name.h"

namespace mycudart::layers::diagnostics {
namespace {

constinit std::atomic<IsGpuBusy*> is_gpu_busy{nullptr};
constinit std::atomic<bool> is_lazy{false};
constinit RateLimitedMessage waiting_load;

constexpr const char* kRuleOfLoads =
    "a load has to wait for running kernels, and hangs if they wait for it. "
    "CUDA_MODULE_LOADING=EAGER loads everything at the start";

// A launch can also leave its kernel's load to the GPU, and then it is the next wait that stalls.
constinit std::atomic<const char*> loaded_beside_others{nullptr};
constinit std::atomic<std::chrono::steady_clock::time_point> loaded_at{};

std::string NameKernel(const char* mangled) { return Printable(symbols::ShortName(mangled)); }

// `name` is a kernel's, or null. Other causes, such as a slow disk, cannot be told from here.
void ExplainStall(const std::string& time, const Source& source, const char* name) {
  int device = 0;
  int gpu = 0;
  if (!driver::cuCtxGetDevice(&device).ok() || !GetArchitecture(device, &gpu).ok()) return;
  const bool is_busy = is_gpu_busy.load()(std::nullopt);
  if (source.HasImage() && NeedsCompiling(source.image, gpu) && !(is_busy && source.works)) {
    // Our runtime says it itself, and PTX on its own is what the program has asked to be compiled.
    if (SeesAllCalls() && this_caller != Caller::kRuntime && IsFatBinary(source.image))
      ExplainSlowCompile(time, source.image, gpu);
  } else if (is_busy) {
    waiting_load.Say("", [&] {
      return Concat("loading ", name != nullptr ? NameKernel(name) : "device code", " took ", time,
                    ": ", kRuleOfLoads);
    });
  }
}

void IfSlow(const LoadTimer& timer, const auto& explain) noexcept {
  if (timer.IsSlow()) Guarded([&] { explain(DescribeDuration(timer.Elapsed())); });
}

void WrapWaitsAfterLoads() {
  constexpr auto kWait = [](auto next, auto... args) {
    if (loaded_beside_others.load(std::memory_order_relaxed) == nullptr) [[likely]]
      return next(args...);
    // Any later, and the wait is more likely for other work.
    const bool is_soon =
        std::chrono::steady_clock::now() - loaded_at.load() < std::chrono::milliseconds(50);
    const char* name = loaded_beside_others.exchange(nullptr);
    const LoadTimer timer;
    const CUresult result = next(args...);
    IfSlow(timer, [=](const std::string& time) {
      if (name == nullptr || !is_soon || result != CUDA_SUCCESS) return;
      waiting_load.Say("", [&] {
        return Concat("a wait took ", time, " after loading ", NameKernel(name),
                      " while another stream had unfinished kernels: ", kRuleOfLoads);
      });
    });
    return result;
  };
  WrapEach<Layer::kStalls>(kWait, driver::cuCtxSynchronize_v2, driver::cuCtxSynchronize,
                           driver::cuStreamSynchronize_ptsz, driver::cuStreamSynchronize,
                           driver::cuEventSynchronize, driver::cuMemcpyDtoH_ptds,
                           driver::cuMemcpyDtoH);
}

}  // namespace

void NoteFirstLaunch(const KernelRecord& kernel, CUstream stream) noexcept {
  Guarded([&] {
    if (!is_lazy || !is_gpu_busy.load()(stream)) return;
    loaded_at = std::chrono::steady_clock::now();
    loaded_beside_others = kernel.name.load();
  });
}

void ExplainSlowLoad(const LoadTimer& timer, CUfunction kernel) noexcept {
  IfSlow(timer, [=](const std::string& time) {
    if (IsDriverSwitchOn("CUDA_LAUNCH_BLOCKING")) return;  // The time may be the kernel's own.
    const KernelRecord* record = FindKernelRecord(kernel);
    if (record != nullptr)
      ExplainStall(time, Libraries::Get().Find(LibraryOf(*record)), record->name);
  });
}

void WrapSlowLoads(IsGpuBusy* is_busy, bool loads_lazily) {
  constexpr Layer kStalls = Layer::kStalls;
  is_gpu_busy = is_busy;
  is_lazy = loads_lazily;
  WrapWaitsAfterLoads();
  constexpr auto kLoad = [](auto next, auto* code, const void* image, auto... rest) {
    const LoadTimer timer;
    const CUresult result = next(code, image, rest...);
    IfSlow(timer, [=](const std::string& time) {
      if (result == CUDA_SUCCESS) ExplainStall(time, {image, /*preserved=*/true}, nullptr);
    });
    return result;
  };
  WrapEach<kStalls>(kLoad, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                    driver::cuModuleLoadFatBinary, driver::cuLibraryLoadData);
  constexpr auto kLookUp = [](auto next, auto* part, auto code, auto... name) {
    const LoadTimer timer;
    const CUresult result = next(part, code, name...);
    using Name = const char*;
    IfSlow(timer, [=](const std::string& time) {
      if (result == CUDA_SUCCESS) ExplainStall(time, Libraries::Get().Find(code), Name{name...});
    });
    return result;
  };
  WrapEach<kStalls>(kLookUp, driver::cuModuleGetFunction, driver::cuLibraryGetKernel,
                    driver::cuLibraryGetModule);
  Wrap<kStalls>(driver::cuKernelGetFunction, [](auto next, CUfunction* function, CUkernel kernel) {
    const LoadTimer timer;
    const CUresult result = next(function, kernel);
    if (result == CUDA_SUCCESS) ExplainSlowLoad(timer, reinterpret_cast<CUfunction>(kernel));
    return result;
  });
}

}  // namespace mycudart::layers::diagnostics
