#include "runtime/entry.h"

#include <new>

#include "base/log.h"
#include "base/text.h"
#include "layers/interface.h"
#include "runtime/eager.h"
#include "runtime/start.h"
#include "trace/format/record.h"

namespace mycudart {
namespace {

Status Prepare(Needs needs) {
  const Status started = Start();
  if (!started.ok()) {
    ExplainFailedStart();
    return started;
  }
  if (needs == Needs::kStart) return cudaSuccess;
  if (IsForkedChild()) return cudaErrorInitializationError;
  if (needs == Needs::kContext || needs == Needs::kKernel) RETURN_IF_ERROR(EnsureContext());
  LoadEagerly();
  return cudaSuccess;
}

}  // namespace

cudaError_t RecordError(cudaError_t error) {
  // "Not ready" is an answer, not a failure.
  if (error != cudaErrorNotReady) this_thread.last_error = error;
  layers::ReportError(error);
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

cudaError_t internal::RunSlowPath(Needs needs, Body body, const char* name, Encoder encode) {
  layers::Attach();  // In case this call comes before our constructors.
  const uint64_t start = trace::Now();
  if (layers::wants_calls) layers::ReportCallStart(name);
  const Status status = Run(Needs::kStart, [&]() -> Status {
    RETURN_IF_ERROR(Prepare(needs));
    RETURN_IF_ERROR(body());
    if (needs == Needs::kDriver) LoadEagerly();  // The body may have made the first context.
    return cudaSuccess;
  });
  const cudaError_t error = status.ok() ? cudaSuccess : HandleFailure(status, needs, body, name);
  if (layers::wants_calls) {
    Run(Needs::kStart, [&] {
      layers::ReportCall(start, name, encode(error == cudaSuccess), error);
      return cudaSuccess;
    }).IgnoreError();
  }
  return error;
}

cudaError_t internal::HandleFailure(Status status, Needs needs, Body body, const char* name) {
  if (status == cudaErrorContextIsDestroyed && needs != Needs::kStart &&
      needs != Needs::kNamedContext) {
    status = Run(Needs::kDriver, ReviveContext);
    if (status.ok()) status = Run(needs, body);
  }
  if (status.ok()) return cudaSuccess;
  layers::ExplainError(name, status.code());
  return RecordError(status.code());
}

cudaError_t internal::ToError(const std::exception& exception) {
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
  return out_of_memory ? cudaErrorMemoryAllocation : cudaErrorUnknown;
}

}  // namespace mycudart
