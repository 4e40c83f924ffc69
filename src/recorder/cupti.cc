// When CUPTI is started, and what is said if it is not.
#include "recorder/cupti.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include "base/driver_users.h"
#include "base/log.h"
#include "recorder/recorder.h"

// Only the shim defines it. See layers/host.h.
extern "C" [[gnu::weak, gnu::visibility("default")]] const void* mycudartLayers2() noexcept;

namespace mycudart::recorder {
namespace {

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

// CUPTI has started, is not needed, or was missed aloud.
constinit std::atomic<bool> settled{false};
constinit std::atomic<bool> watching{false};

void SayUnseen(std::string_view why) {
  if (HasShim())
    return Log(LogLevel::kError,
               Concat("there will be no GPU times: CUPTI cannot be had (", Printable(why), ")"));
  Log(LogLevel::kError,
      Concat("tracing without CUPTI (", Printable(why),
             "): launches that do not pass through mycudart will go "
             "unseen, such as those of a static cudart, cuBLAS, cuDNN, NCCL or Triton",
             Recorder::Get()->settings().gpu_time ? ", and so will GPU times" : ""));
}

void Start() {
  if (Recorder::Get() == nullptr || Recorder::Get()->settings().no_cupti || settled.exchange(true))
    return;
  const std::string why_not = Subscribe();
  watching = why_not.empty() && !HasShim();
  if (!why_not.empty()) SayUnseen(why_not);
}

// Another library's constructor may have run before ours.
bool HasDriverStarted() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const auto get_count =
      reinterpret_cast<PFN_cuDeviceGetCount_v2000>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return get_count != nullptr && get_count(&count) == CUDA_SUCCESS;
}

}  // namespace

bool HasShim() { return mycudartLayers2 != nullptr && !settings::kShim.IsOff(); }

const char* RecorderPath() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&RecorderPath), &self);
  return self.dli_fname;
}

void ArrangeCupti() {
  const Recorder& recorder = *Recorder::Get();
  if (recorder.settings().gpu_time && recorder.settings().output.empty() && recorder.IsRoot()) {
    Log(LogLevel::kError, "GPU times go only into a recording: set MYCUDART_TRACE_OUTPUT");
  }
  if (HasShim() && !recorder.settings().gpu_time) {
    settled = true;
    return;
  }
  const std::string_view other = std::getenv(kInjection) ?: "";
  const bool taken = !other.empty() && !other.ends_with("/libmycudart_trace.so");
  if (recorder.settings().no_cupti || taken) {
    settled = true;
    if (recorder.IsRoot())
      SayUnseen(taken ? Concat(kInjection, " names another tool") : "it is turned off");
    return;
  }
  // CUPTI slows every launch by about 6%, and may have nothing to add to what our runtime reports.
  if (!recorder.settings().gpu_time && FindOtherDriverUser().empty()) settled = true;
  if (HasDriverStarted()) {
    Start();
  } else {
    setenv(kInjection, RecorderPath(), 1);  // Child processes may need it in any case.
  }
}

void ExpectCupti() {
  if (!settled.exchange(true)) SayUnseen("this driver does not start it");
}

bool IsCuptiWatching() { return watching; }

}  // namespace mycudart::recorder

// The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  mycudart::Guarded(mycudart::recorder::Start);
  return 1;
}
