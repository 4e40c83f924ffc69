#include "layers/provider.h"

#include "base/guarded.h"
#include "base/settings.h"
#include "layers/cache/cache.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/devices.h"
#include "layers/diagnostics/diagnostics.h"
#include "layers/kernels.h"
#include "layers/owners.h"
#include "layers/pinning/pinning.h"
#include "layers/queue/start.h"
#include "layers/staging/staging.h"
#include "layers/tracker/calls.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/tracker.h"

namespace mycudart::layers {
namespace {

template <Status (*function)(CUstream)>
cudaError_t WithoutExceptions(CUstream stream) noexcept {
  Status status = cudaErrorMemoryAllocation;
  Guarded([&] { status = function(stream); });
  return status.code();
}

}  // namespace

Status StartLayers(Redirect redirect) {
  PrepareChains(redirect);
  RETURN_IF_ERROR(CountDevices());
  const bool blocking = IsDriverSwitchOn("CUDA_LAUNCH_BLOCKING");
  const bool times_gpu = tracker::Recorder() != nullptr && tracker::Recorder()->wants_gpu_times;
  WatchCaptures();
  WatchOwners();
  WatchKernels();
  // A profile is to show the program's own copies and allocations.
  if (!times_gpu) {
    staging::Start();
    pinning::Start();
    cache::Start();
  }
  if (blocking) queue::Forbid("CUDA_LAUNCH_BLOCKING is set");
  // CUPTI would take each queued launch for the worker's, and could not be asked for its id.
  if (times_gpu) queue::Forbid("a trace with --gpu-time needs launches one by one");
  queue::Start();
  tracker::Start(blocking);
  RETURN_IF_ERROR(diagnostics::Start(tracker::IsGpuBusy));
  return cudaSuccess;
}

void BeginCall(const DriverFunction& function) noexcept {
  if (!IsForkedChild()) tracker::BeginCall(function);
}

void EndCall(const DriverFunction& function, CUresult result) noexcept {
  if (!IsForkedChild()) tracker::EndCall(function, result);
}

void BeginInit() noexcept { tracker::BeginInit(); }
void EndInit() noexcept { tracker::EndInit(); }

void ReportDriverError(const char* function, CUresult result) noexcept {
  tracker::ReportError(static_cast<cudaError_t>(result));
  diagnostics::ExplainError(function, static_cast<cudaError_t>(result));
}

bool WantsQueue() { return queue::IsRequested(); }

void ForbidQueue(std::string_view why) { queue::Forbid(why); }

void NoteCallsPastLayers(std::string_view how) {
  queue::Forbid(Concat(how,
                       ", which this build of the shim does not know. It could overtake queued "
                       "launches. Build mycudart with a newer toolkit"));
}

constinit const LayerProvider kThisProvider = {
    .describe_kernel =
        [](const KernelDescription& description) noexcept {
          Guarded([&] { KeepDescription(description); });
        },
    .set_caller = [](Caller caller) noexcept { this_caller = caller; },
    .report_error = tracker::ReportError,
    .find_stream_id =
        [](CUstream stream, uint64_t* id) noexcept {
          const auto found = IsForkedChild() ? std::nullopt : tracker::FindStreamId(stream);
          if (found) *id = *found;
          return found.has_value();
        },
    .begin_scope = WithoutExceptions<queue::BeginScope>,
    .end_scope = WithoutExceptions<queue::EndScope>,
    .get_count = [](int counter) noexcept -> unsigned long long {
      return static_cast<size_t>(counter) < counters.size() ? counters[counter].load() : 0;
    },
};

}  // namespace mycudart::layers
