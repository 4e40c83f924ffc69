#include "layers/history/dump_probe.h"

#include "base/guarded.h"
#include "base/wait.h"
#include "driver/contexts.h"
#include "layers/captures.h"
#include "layers/chain.h"
#include "layers/history/report.h"
#include "layers/history/streams.h"

namespace mycudart::layers::history {
namespace {

Status RecordAndWait(CUstream stream) {
  const auto start = std::chrono::steady_clock::now();
  const auto is_hopeless = [=] {
    const auto waited = std::chrono::steady_clock::now() - start;
    return waited > std::chrono::minutes(1) ||
           (waited > std::chrono::seconds(1) && access(OwnDumpPath().c_str(), F_OK) != 0);
  };
  CUevent event = nullptr;
  RETURN_IF_ERROR(driver::cuEventCreate.Unwrapped(&event, CU_EVENT_DEFAULT));
  Status status = driver::cuEventRecord.Unwrapped(event, stream);
  if (status.ok()) {
    WaitUntil([&] {
      status = driver::cuEventQuery.Unwrapped(event);
      return status != cudaErrorNotReady || is_hopeless();
    });
  }
  driver::cuEventDestroy.Unwrapped(event).IgnoreError();
  // Once it has written the dump, the driver may go on as if nothing had happened.
  return status.ok() && access(OwnDumpPath().c_str(), F_OK) == 0 ? Status(cudaErrorLaunchFailure)
                                                                 : status;
}

Status Probe(CUcontext context, const auto& probe) noexcept {
  Status status = cudaErrorNotReady;
  if (IsAnyCaptureOpen()) return status;
  Guarded([&] {
    const OutsideCaptures outside_captures;
    status = InContext(context, probe);
  });
  if (IsDeviceFault(status)) ReportFault(status.code(), /*is_certain=*/false);
  return status;
}

}  // namespace

Status ProbeIdleStream(CUcontext context, CUstream stream) noexcept {
  return Probe(context, [=] {
    // It must not wait for what has been submitted since.
    RETURN_IF_ERROR(driver::cuStreamQuery.Unwrapped(stream));
    return RecordAndWait(stream);
  });
}

void ProbeBusyContexts() noexcept {
  if (!IsDebugging() || IsForkedChild() || Get(TheJournal().header.fault) != 0) return;
  Guarded([] {
    for (CUcontext context : BusyContexts())
      Probe(context, [] { return RecordAndWait(nullptr); }).IgnoreError();
  });
}

}  // namespace mycudart::layers::history
