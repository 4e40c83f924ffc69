#include "layers/tracker/dump_probe.h"

#include "base/guarded.h"
#include "base/wait.h"
#include "driver/contexts.h"
#include "layers/captures.h"
#include "layers/chain.h"
#include "layers/tracker/report.h"
#include "layers/tracker/streams.h"

namespace mycudart::layers::tracker {
namespace {

Status RecordAndWait(CUstream stream) {
  const auto start = std::chrono::steady_clock::now();
  const auto is_hopeless = [=] {
    const auto waited = std::chrono::steady_clock::now() - start;
    return waited > std::chrono::minutes(1) ||
           (waited > std::chrono::seconds(1) && access(OwnDumpPath().c_str(), F_OK) != 0);
  };
  CUevent event = nullptr;
  RETURN_IF_ERROR(below(driver::cuEventCreate, &event, CU_EVENT_DEFAULT));
  Status status = below(driver::cuEventRecord, event, stream);
  if (status.ok()) {
    WaitUntil([&] {
      status = below(driver::cuEventQuery, event);
      return status != cudaErrorNotReady || is_hopeless();
    });
  }
  below(driver::cuEventDestroy, event).IgnoreError();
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
    RETURN_IF_ERROR(below(driver::cuStreamQuery, stream));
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

}  // namespace mycudart::layers::tracker
