#include "layers/host.h"

#include "base/guarded.h"
#include "base/settings.h"
#include "layers/batch/batch.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/devices.h"
#include "layers/history/history.h"
#include "layers/kernels.h"
#include "layers/load_errors/load_errors.h"
#include "layers/owners.h"
#include "layers/record/attach.h"
#include "layers/record/record.h"
#include "layers/staging/staging.h"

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
  const bool tracing = record::Recorder() != nullptr;

  WatchCaptures();
  WatchOwners();
  WatchKernels();
  staging::Start();
  batch::Start(blocking  ? "CUDA_LAUNCH_BLOCKING is set"
               : tracing ? "a trace shows launches one by one"
                         : nullptr);
  if (SeesAllCalls()) load_errors::Start();
  history::Start(blocking);
  if (tracing) record::Start();
  return cudaSuccess;
}

constinit const Host kThisHost = {
    .describe_kernel =
        [](const KernelDescription& description) noexcept {
          Guarded([&] { KeepDescription(description); });
        },
    .set_caller = [](Caller caller) noexcept { this_caller = caller; },
    .report_error = history::ReportError,
    .begin_scope = WithoutExceptions<batch::BeginScope>,
    .end_scope = WithoutExceptions<batch::EndScope>,
    .get_count = [](int counter) noexcept -> unsigned long long {
      return static_cast<size_t>(counter) < counters.size() ? counters[counter].load() : 0;
    },
};

}  // namespace mycudart::layers
