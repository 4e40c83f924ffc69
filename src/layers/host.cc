#include "layers/host.h"

#include "base/guarded.h"
#include "base/settings.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/devices.h"
#include "layers/history/calls.h"
#include "layers/history/history.h"
#include "layers/kernels.h"
#include "layers/owners.h"
#include "layers/queue/start.h"
#include "layers/record/attach.h"
#include "layers/record/calls.h"
#include "layers/record/record.h"
#include "layers/refusals/refusals.h"
#include "layers/staging/staging.h"
#include "trace/settings.h"

namespace mycudart::layers {
namespace {

template <Status (*function)(CUstream)>
cudaError_t WithoutExceptions(CUstream stream) noexcept {
  Status status = cudaErrorMemoryAllocation;
  Guarded([&] { status = function(stream); });
  return status.code();
}

// Any call may block on a lock, but these do so in healthy programs.
bool MayWait(std::string_view function) {
  return HasAny(function, {"Synchronize", "cuMemAlloc", "cuMemcpy", "cuMemFree", "cuMemHost",
                           "Load", "Unload", "GetFunction", "cuCtxDestroy", "CtxReset"});
}

}  // namespace

Status StartLayers(Redirect redirect) {
  PrepareChains(redirect);
  RETURN_IF_ERROR(CountDevices());
  const bool blocking = IsDriverSwitchOn("CUDA_LAUNCH_BLOCKING");
  const bool tracing = record::Recorder() != nullptr;

  WatchCaptures();
  WatchOwners();
  WatchKernels();
  // The GPU's times would be those of the chunks, and not of the program's copy.
  if (!tracing || !trace::IsGpuTimeRequested()) staging::Start();
  if (blocking) queue::Forbid("CUDA_LAUNCH_BLOCKING is set");
  // CUPTI would see each queued launch a second time, on the worker's thread.
  if (tracing && (!SeesAllCalls() || trace::IsGpuTimeRequested()))
    queue::Forbid("a trace with --gpu-time, or without the shim, needs launches one by one");
  queue::Start();
  history::Start(blocking);
  RETURN_IF_ERROR(refusals::Start(history::IsGpuBusy));
  if (tracing) record::Start();
  return cudaSuccess;
}

void BeginCall(const char* function, CallLabel& label) noexcept {
  if (IsForkedChild()) return;
  if (label.text.load(std::memory_order_acquire) == 0) {
    label.may_wait = MayWait(function);
    label.text = history::Keep(BaseName(function));
  }
  history::EnterCall(label.text, label.may_wait);
  if (record::Recorder() != nullptr) record::BeginCall(function, label.may_wait);
}

void EndCall(const char* function, const CallLabel& label, CUresult result) noexcept {
  if (IsForkedChild()) return;
  history::LeaveCall();
  if (record::Recorder() != nullptr) record::EndCall(function, label.may_wait, result);
}

void ReportDriverError(const char* function, CUresult result) noexcept {
  history::ReportError(static_cast<cudaError_t>(result));
  refusals::ExplainError(function, static_cast<cudaError_t>(result));
}

bool WantsQueue() { return queue::IsRequested(); }

void NoteCallsPastLayers(std::string_view how) {
  queue::Forbid(Concat(how,
                       ", which this build of the shim does not know. It could overtake queued "
                       "launches. Build mycudart with a newer toolkit"));
}

constinit const Host kThisHost = {
    .describe_kernel =
        [](const KernelDescription& description) noexcept {
          Guarded([&] { KeepDescription(description); });
        },
    .set_caller = [](Caller caller) noexcept { this_caller = caller; },
    .report_error = history::ReportError,
    .begin_scope = WithoutExceptions<queue::BeginScope>,
    .end_scope = WithoutExceptions<queue::EndScope>,
    .get_count = [](int counter) noexcept -> unsigned long long {
      return static_cast<size_t>(counter) < counters.size() ? counters[counter].load() : 0;
    },
};

}  // namespace mycudart::layers
