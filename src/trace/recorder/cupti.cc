// When CUPTI is started, and what is said if it is not.
#include "trace/recorder/cupti.h"

#include "base/log.h"
#include "trace/recorder/late_shim.h"
#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

// True once CUPTI has started, is not needed, or its absence has been reported.
constinit std::atomic<bool> settled{false};

bool Settle() {
  return Recorder::Get() != nullptr && Recorder::Get()->settings().IsProfile() &&
         !settled.exchange(true);
}

void SayNoTimes(std::string_view why) {
  Log(LogLevel::kError,
      Concat("there will be no GPU times: CUPTI cannot be had (", Printable(why), ")"));
}

void Start() {
  if (const std::string why_not = Settle() ? Subscribe() : ""; !why_not.empty())
    SayNoTimes(why_not);
}

}  // namespace

void ArrangeCupti() {
  const Recorder& recorder = *Recorder::Get();
  if (recorder.settings().gpu_time && recorder.settings().output.empty() && recorder.IsRoot())
    Log(LogLevel::kError, "GPU times go only into a recording: set MYCUDART_TRACE_OUTPUT");
  if (!recorder.settings().IsProfile()) return;
  const std::string_view other = std::getenv(kInjection) ?: "";
  if (!other.empty() && !other.ends_with("/libmycudart_trace.so")) {
    if (Settle() && recorder.IsRoot()) SayNoTimes(Concat(kInjection, " names another tool"));
  } else if (HasDriverStarted()) {
    Start();
  } else {
    setenv(kInjection, RecorderPath(), 1);
  }
}

void ExpectCupti() {
  if (Settle()) SayNoTimes("this driver does not start it");
}

}  // namespace mycudart::recorder

// The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  mycudart::Guarded(mycudart::recorder::Start);
  return 1;
}
