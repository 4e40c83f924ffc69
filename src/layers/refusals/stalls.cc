// Loads that take seconds, because they compile PTX or wait for running kernels.
#include "base/settings.h"
#include "driver/architecture.h"
#include "driver/load_failure.h"
#include "layers/caller.h"
#include "layers/refusals/libraries.h"
#include "layers/refusals/wrappers.h"
#include "trace/signature.h"

namespace mycudart::layers::refusals {
namespace {

constinit std::atomic<bool (*)()> is_gpu_busy{nullptr};

// `name` is a kernel's, or null. Other causes, such as a slow disk, cannot be told from here.
void ExplainStall(const std::string& time, const Source& source, const char* name) {
  static constinit Cause cause;
  int device = 0;
  int gpu = 0;
  if (!driver::cuCtxGetDevice(&device).ok() || !GetArchitecture(device, &gpu).ok()) return;
  const bool is_busy = is_gpu_busy.load()();
  if (source.HasImage() && NeedsCompiling(source.image, gpu) && !(is_busy && source.works)) {
    // Our runtime says it itself, and PTX on its own is what the program has asked to be compiled.
    if (SeesAllCalls() && this_caller != Caller::kRuntime && IsFatBinary(source.image))
      ExplainSlowCompile(time, source.image, gpu);
  } else if (is_busy) {
    cause.Say("", [&] {
      const std::string what =
          name != nullptr ? trace::Abbreviate(trace::ReadSignature(name, {}).name) : "device code";
      return Concat("loading ", Printable(what), " took ", time,
                    ": a load has to wait for running kernels, and hangs if they wait for it. "
                    "CUDA_MODULE_LOADING=EAGER loads everything at the start");
    });
  }
}

void IfSlow(const LoadTimer& timer, const auto& explain) noexcept {
  Guarded([&] {
    if (const std::string time = timer.SlowTime(); !time.empty()) explain(time);
  });
}

}  // namespace

void ExplainSlowLoad(const LoadTimer& timer, CUfunction kernel) noexcept {
  IfSlow(timer, [=](const std::string& time) {
    if (IsDriverSwitchOn("CUDA_LAUNCH_BLOCKING")) return;  // The time may be the kernel's own.
    const KernelRecord* record = FindKernelRecord(kernel);
    if (record != nullptr)
      ExplainStall(time, Libraries::Get().Find(LibraryOf(*record)), record->name);
  });
}

void WrapSlowLoads(bool (*has_unfinished_launches)()) {
  constexpr Layer kStalls = Layer::kStalls;
  is_gpu_busy = has_unfinished_launches;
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

}  // namespace mycudart::layers::refusals
