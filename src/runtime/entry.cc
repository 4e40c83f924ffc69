#include "runtime/entry.h"

#include <new>

#include "base/log.h"
#include "base/text.h"
#include "runtime/batch/batch.h"
#include "runtime/eager.h"
#include "runtime/history.h"
#include "runtime/tracing.h"

namespace mycudart {
namespace {

Status Prepare(Needs needs, Held held) {
  const Status started = Start();
  if (!started.ok()) {
    ExplainFailedStart();
    return started;
  }
  if (needs == Needs::kStart) return cudaSuccess;
  if (IsForkedChild()) return cudaErrorInitializationError;
  if (held == Held::kGoFirst) RETURN_IF_ERROR(batch::SubmitHeld());
  if (needs == Needs::kContext || needs == Needs::kKernel) RETURN_IF_ERROR(EnsureContext());
  LoadEagerly();
  return cudaSuccess;
}

}  // namespace

cudaError_t RecordError(cudaError_t error) {
  // "Not ready" is an answer, not a failure.
  if (error != cudaErrorNotReady) this_thread.last_error = error;
  if (IsDeviceFault(error)) ReportSuspects(error);
  return error;
}

cudaError_t RefuseUndocumented(const char* name) {
  static constinit std::atomic<bool> reported{false};
  const Status status = internal::Run(Needs::kStart, [=] {
    if (!reported.exchange(true)) {
      Log(LogLevel::kError, Concat(name, " is not supported: NVIDIA does not document it"));
    }
    return cudaErrorNotSupported;
  });
  return RecordError(status.code());
}

cudaError_t internal::TakeDetours(Needs needs, Held held, Body body, const char* name,
                                  Encoder encode) {
  AttachTracer();  // In case this call comes before our constructor.
  const uint64_t start = trace::Now();
  const Status status = Run(Needs::kStart, [&]() -> Status {
    RETURN_IF_ERROR(Prepare(needs, held));
    RETURN_IF_ERROR(body());
    if (needs == Needs::kDriver) LoadEagerly();  // The body may have made the first context.
    return cudaSuccess;
  });
  const cudaError_t error = status.ok() ? cudaSuccess : HandleFailure(status, needs, body);
  if ((detours & kTraceCalls) != 0) {
    Run(Needs::kStart, [&] {
      tracer.load()->called(start, name, encode(error == cudaSuccess), error);
      return cudaSuccess;
    }).IgnoreError();
  }
  return error;
}

cudaError_t internal::HandleFailure(Status status, Needs needs, Body body) {
  if (status == cudaErrorContextIsDestroyed && needs != Needs::kStart &&
      needs != Needs::kNamedContext) {
    status = Run(Needs::kDriver, ReviveContext);
    if (status.ok()) status = Run(needs, body);
  }
  return status.ok() ? cudaSuccess : RecordError(status.code());
}

cudaError_t internal::ToError(const std::exception& exception) {
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
  return out_of_memory ? cudaErrorMemoryAllocation : cudaErrorUnknown;
}

}  // namespace mycudart
